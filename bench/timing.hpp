#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace bench {

/// The seconds that one call of `start` takes, when `calls` of them come before one `wait`.
inline double seconds_per_call(const std::function<void()>& start, const std::function<void()>& wait, int calls) {
  const auto begin = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) start();
  wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count() / calls;
}

/// The median of several such samples, each long enough to hide the cost of its wait.
inline double median_seconds(const std::function<void()>& start, const std::function<void()>& wait) {
  constexpr double sample_seconds = 0.02;
  seconds_per_call(start, wait, 2);
  const int calls = std::clamp(static_cast<int>(sample_seconds / seconds_per_call(start, wait, 2)), 1, 2000);
  std::vector<double> samples(9);
  for (double& sample : samples) sample = seconds_per_call(start, wait, calls);
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace bench
