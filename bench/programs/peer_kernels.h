// Kernels in the words that CUDA and OpenCL share. Each host program defines the capitals.
KERNEL void saxpy(GLOBAL const float* x, GLOBAL float* y, int n) {
  const int i = GROUP(0) * 256 + LOCAL(0);
  if (i < n) y[i] = 2 * x[i] + y[i];
}

KERNEL void reduce(GLOBAL const float* x, GLOBAL float* y, int n) {
  SHARED float part[256];
  const int t = LOCAL(0);
  part[t] = x[GROUP(0) * 256 + t];
  BARRIER;
  for (int step = 128; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    BARRIER;
  }
  if (t == 0) y[GROUP(0)] = part[0];
}

KERNEL void product(GLOBAL const float* x, GLOBAL float* y, int n) {
  SHARED float a[16][16];
  SHARED float b[16][16];
  const int tx = LOCAL(0), ty = LOCAL(1);
  const int column = GROUP(0) * 16 + tx, row = GROUP(1) * 16 + ty;
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    a[ty][tx] = x[row * n + tile + tx];
    b[ty][tx] = x[(tile + ty) * n + column];
    BARRIER;
    for (int k = 0; k < 16; ++k) sum += a[ty][k] * b[k][tx];
    BARRIER;
  }
  y[row * n + column] = sum;
}
