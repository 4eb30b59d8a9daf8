// The user's code behind the bindings that wrap C or C++.
#pragma once

using Callback = int (*)(int number, void* context);

extern "C" int scale(int number);
extern "C" int apply(Callback callback, void* context, int number);

class Counter {
 public:
  explicit Counter(int start);
  int operator+(int other) const;
  int left() const;
  int next();

 private:
  int left_;
};
