#include <stdexcept>

extern "C" double accumulate(int count) {
  double total = 0;  // @start
  double rate = 0.5;
  for (int turn = 0; turn < count; ++turn) {
    rate *= 0.99;
    total += rate;
  }
  return total;
}

extern "C" int catch_many(int count) {
  int caught = 0;
  for (int turn = 0; turn < count; ++turn) {
    try {
      throw std::runtime_error("expected");
    } catch (const std::runtime_error&) {
      ++caught;
    }
  }
  return caught;
}

extern "C" int unused(int number) {
  return number + 1;  // @never
}
