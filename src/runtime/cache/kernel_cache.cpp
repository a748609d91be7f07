#include "runtime/cache/kernel_cache.hpp"

#include <utility>

#include "runtime/cache/compile_once.hpp"
#include "runtime/memory/host_memory.hpp"
#include "runtime/threads/exit_gate.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {

std::shared_ptr<const LoadedKernel> KernelCache::find(const Hash& structure) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const LoadedKernel> kernel = loaded_.find(structure);
  if (kernel && prepared_.erase(structure) == 0) ++counters_.cache_hits;
  return kernel;
}

void KernelCache::insert(const Hash& structure, std::shared_ptr<const LoadedKernel> kernel, bool is_prepared) {
  // Unloading a kernel may wait for the device, so that happens after the lock is released.
  std::shared_ptr<const LoadedKernel> evicted;
  const std::lock_guard lock(mutex_);
  evicted = loaded_.insert(structure, std::move(kernel));
  if (is_prepared) prepared_.insert(structure);
}

std::shared_ptr<const LoadedKernel> KernelCache::get(const Hash& structure,
                                                     const std::function<ir::Kernel()>& generate) {
  if (std::shared_ptr<const LoadedKernel> known = find(structure)) return known;
  const InterruptibleLock building(build_mutex_);
  if (std::shared_ptr<const LoadedKernel> known = find(structure)) return known;
  const ir::Kernel generated = generate();
  const DriverCall call;
  std::shared_ptr<const LoadedKernel> kernel = build(generated);
  insert(structure, kernel, false);
  return kernel;
}

bool KernelCache::has(const Hash& structure) {
  const std::lock_guard lock(mutex_);
  return loaded_.find(structure) != nullptr;
}

void KernelCache::prepare(const Generators& generators, const std::function<void()>& between) {
  std::vector<const Generators::value_type*> missing;
  for (const auto& entry : generators) {
    if (!has(entry.first)) missing.push_back(&entry);
    if (missing.size() < 4 * thread_count()) continue;
    build_in_parallel(std::exchange(missing, {}));
    between();
  }
  if (!missing.empty()) build_in_parallel(missing);
}

void KernelCache::build_in_parallel(std::vector<const Generators::value_type*> entries) {
  const InterruptibleLock building(build_mutex_);
  std::erase_if(entries, [&](const Generators::value_type* entry) { return has(entry->first); });
  may_block();
  // An interpreter's signal handler must not run inside a driver call.
  const Uninterruptible whole;
  const DriverCall call;
  parallel_for(entries.size(), [&](std::size_t index) {
    const DelegatedDriverCall delegated(call);
    insert(entries[index]->first, build(entries[index]->second()), true);
  });
  // Each thread's heap would otherwise keep the several MiB that its compile has freed.
  release_free_heap();
}

std::shared_ptr<const LoadedKernel> KernelCache::build(const ir::Kernel& kernel) {
  const std::string source = backend_.emit(kernel);
  const auto load = [&](const std::string& binary) { return backend_.load(binary, kernel); };
  const auto compile = [&](const auto& keep) {
    const std::string binary = backend_.compile(source);
    keep(binary);
    return load(binary);
  };
  return load_or_compile(binary_key(backend_.compiler_identity(), source), "kernel", counters_, load, compile);
}

}  // namespace tenure::runtime
