// Prints what one turn of the loop takes. Its argument is the number of turns.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int count, char** words) {
  const int turns = atoi(words[count - 1]);
  const int* limit = &turns;
  long total = 0;
  const double start = now();
  for (int i = 0; i < turns; ++i) {
    total += i;  // @body
  }
  printf("microseconds=%.6f total=%ld\n", 1e6 * (now() - start) / *limit, total);
}
