#include "logic.h"

// Keeps an optimiser from reducing a body to nothing that has a line.
static volatile int calls;

int scale(int number) {
  calls = calls + 1;  // @scale
  return number * 3;
}

int apply(Callback callback, void* context, int number) {
  calls = callback(number, context);  // @apply
  return calls * 2;                   // @applied
}

Counter::Counter(int start) : left_(start) {  // @construct
  calls = calls + 1;
}

int Counter::operator+(int other) const {
  calls = calls + 1;  // @add
  return left_ + other;
}

int Counter::left() const {
  calls = calls + 1;  // @property
  return left_;
}

int Counter::next() {
  calls = calls + 1;  // @iterate
  return left_--;
}
