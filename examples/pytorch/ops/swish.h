#pragma once

// Swish is x * sigmoid(x). Each takes `n` numbers in the host's memory, and returns null or what
// went wrong.
const char* launch_swish(int n, const float* x, float* y);
const char* launch_swish_grad(int n, const float* grad_y, const float* x, float* grad_x);
