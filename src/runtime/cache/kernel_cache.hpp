#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "base/lru_cache.hpp"
#include "runtime/backend.hpp"
#include "runtime/counters.hpp"

namespace tenure::runtime {

/// Compiles each kernel once. In memory the key is the kernel's structure, so a hit generates nothing. On disk it is
/// the source and the compiler's identity, so no change to either can meet an old binary. Thread-safe.
class KernelCache {
 public:
  KernelCache(Backend& backend, Counters& counters) : backend_(backend), counters_(counters) {}

  /// `generate` gives the lowered kernel that `structure` stands for.
  std::shared_ptr<const LoadedKernel> get(const Hash& structure, const std::function<ir::Kernel()>& generate);

  using Generators = std::map<Hash, std::function<ir::Kernel()>>;
  /// Builds those of the kernels that are missing, side by side on the thread pool.
  void prepare(const Generators& generators);

 private:
  /// Within a DriverCall.
  std::shared_ptr<const LoadedKernel> build(const ir::Kernel& kernel);

  Backend& backend_;
  Counters& counters_;
  std::mutex mutex_;
  LruCache<const LoadedKernel> loaded_{2048};
  /// Those that `prepare` has built and counted, until their first use.
  std::set<Hash> prepared_;
};

}  // namespace tenure::runtime
