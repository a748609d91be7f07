#include "runtime/cache/kernel_cache.hpp"

#include "runtime/cache/compile_once.hpp"
#include "runtime/threads/exit_gate.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {

std::shared_ptr<const LoadedKernel> KernelCache::get(const Hash& structure,
                                                     const std::function<ir::Kernel()>& generate) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const LoadedKernel> kernel = loaded_.find(structure);
  if (kernel) {
    if (prepared_.erase(structure) == 0) ++counters_.cache_hits;
  } else {
    const ir::Kernel generated = generate();
    const DriverCall call;
    kernel = build(generated);
    loaded_.insert(structure, kernel);
  }
  return kernel;
}

void KernelCache::prepare(const Generators& generators) {
  const std::lock_guard lock(mutex_);
  std::vector<const Generators::value_type*> missing;
  for (const auto& entry : generators) {
    if (!loaded_.find(entry.first)) missing.push_back(&entry);
  }
  if (missing.size() < 2) return;
  may_block();
  // An interpreter's signal handler must not run inside a driver call.
  const Uninterruptible whole;
  const DriverCall call;
  std::mutex insertion;
  parallel_for(missing.size(), [&](std::size_t index) {
    const DelegatedDriverCall delegated(call);
    std::shared_ptr<const LoadedKernel> kernel = build(missing[index]->second());
    const std::lock_guard inserting(insertion);
    loaded_.insert(missing[index]->first, std::move(kernel));
    prepared_.insert(missing[index]->first);
  });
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
