// What the two hosts of peer_kernels.h share. Their arguments are a kernel's name and its n.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <numeric>
#include <string>
#include <vector>

struct Work {
  explicit Work(char** words)
      : kernel(words[1]), n(std::stoi(words[2])), data(is_square() ? n * n : n, 1) {}

  bool is_square() const { return kernel == "product"; }
  size_t bytes() const { return data.size() * sizeof(float); }

  // Keeps the best of three launches, by the clock and in processor time.
  template <class Launch>
  void time(Launch launch) {
    for (int turn = 0; turn < 3; ++turn) {
      const auto start = std::chrono::steady_clock::now();
      const std::clock_t used = std::clock();
      launch();
      processor = std::min(processor, double(std::clock() - used) / CLOCKS_PER_SEC);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      seconds = std::min(seconds, elapsed.count());
    }
  }

  // Once `data` holds the output.
  void report() const {
    std::printf("seconds=%.9f processor=%.9f sum=%.0f\n", seconds, processor,
                std::accumulate(data.begin(), data.end(), 0.0));
  }

  std::string kernel;
  int n;
  std::vector<float> data;
  double seconds = 1e9, processor = 1e9;
};
