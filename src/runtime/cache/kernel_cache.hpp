#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "base/lru_cache.hpp"
#include "runtime/backend.hpp"
#include "runtime/counters.hpp"

// Takes a kernel's key and a function that generates its IR, and returns the kernel, ready to launch.

namespace tenure::runtime {

/// Compiles each kernel once. In memory the key is the kernel's structure, so a hit generates no code. On disk it is
/// the source and the compiler's identity, so a change to either never finds a stale binary. Thread-safe.
class KernelCache {
 public:
  KernelCache(Backend& backend, Counters& counters) : backend_(backend), counters_(counters) {}

  /// `generate` gives the lowered kernel that `structure` stands for.
  std::shared_ptr<const LoadedKernel> get(const Hash& structure, const std::function<ir::Kernel()>& generate);

  using Generators = std::map<Hash, std::function<ir::Kernel()>>;
  /// Compiles the kernels that are not cached yet, in parallel on the thread pool. It takes a few at a time, and calls
  /// `between` after each lot, which may throw to stop it.
  void prepare(const Generators& generators, const std::function<void()>& between);
  bool has(const Hash& structure);

 private:
  std::shared_ptr<const LoadedKernel> find(const Hash& structure);
  void insert(const Hash& structure, std::shared_ptr<const LoadedKernel> kernel, bool is_prepared);
  void build_in_parallel(std::vector<const Generators::value_type*> entries);
  /// The caller must be inside a DriverCall.
  std::shared_ptr<const LoadedKernel> build(const ir::Kernel& kernel);

  Backend& backend_;
  Counters& counters_;
  /// Held while kernels are built. A launch of a kernel that is loaded does not wait for it.
  std::timed_mutex build_mutex_;
  /// Guards the rest.
  std::mutex mutex_;
  LruCache<const LoadedKernel> loaded_{2048};
  /// Kernels that `prepare` has built and counted, so that their first `get` does not count as a cache hit.
  std::set<Hash> prepared_;
};

}  // namespace tenure::runtime
