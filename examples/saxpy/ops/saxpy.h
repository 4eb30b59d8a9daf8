#pragma once

// y = a * x + y, for `n` numbers in the host's memory. Returns null, or what went wrong.
const char* launch_saxpy(int n, float a, const float* x, float* y);
