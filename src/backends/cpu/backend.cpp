#include "backends/cpu/backend.hpp"

#include <cstring>
#include <fstream>
#include <new>
#include <utility>

#include "backends/cpu/jit.hpp"
#include "backends/cpu/lapack.hpp"
#include "backends/cpu/llvm_emitter.hpp"
#include "base/environment.hpp"
#include "base/float_mode.hpp"
#include "base/format.hpp"
#include "runtime/memory/host_limits.hpp"
#include "runtime/memory/host_memory.hpp"
#include "runtime/streams/immediate_queue.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace tenure::cpu {
namespace {

using runtime::Address;
using runtime::host_pointer;

constexpr std::int64_t max_run = 256;
constexpr std::size_t large_scratch_bytes = 512 << 10;

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "host processor";
}

ir::Target host_target() {
  ir::Target target{.vector_bytes = 16, .shared_bytes = 512 << 10, .fused_multiply_add = true};
  target.workers = static_cast<int>(runtime::thread_count());
#if defined(__x86_64__)
  target.vector_bytes = __builtin_cpu_supports("avx512bw") ? 64 : __builtin_cpu_supports("avx2") ? 32 : 16;
  const bool is_amd = __builtin_cpu_is("amd");
  target.mask_registers = __builtin_cpu_supports("avx512bw");
  target.cheap_masks = target.mask_registers && !is_amd;
  // Without AVX-512, LLVM already avoids gather instructions on AMD's processors.
  target.slow_gathers = target.mask_registers && is_amd;
  // Prefetching slows the sums of long rows by a fifth on Zen 3 and by up to half on Zen 5, where it makes those of
  // short rows up to three times as fast. There, rows of 127 elements gain and rows of 1021 lose. Zen 4, which has not
  // been measured, is taken to be like Zen 5.
  if (is_amd) target.max_prefetched_row = target.mask_registers ? 256 : 0;
  target.fused_multiply_add = __builtin_cpu_supports("fma");
  // Every processor with AVX2 has F16C, which not every compiler can ask for.
  target.half_conversions = __builtin_cpu_supports("avx2");
#endif
  return target;
}

struct CpuKernel final : runtime::LoadedKernel {
  CpuKernel(std::shared_ptr<const KernelFunction> function, std::size_t scratch_bytes)
      : function(std::move(function)), scratch_bytes(scratch_bytes) {}

  std::shared_ptr<const KernelFunction> function;
  std::size_t scratch_bytes;
};

std::byte* thread_scratch(std::size_t size_bytes) {
  struct Scratch {
    ~Scratch() { runtime::release_host(address); }

    Address address = 0;
    std::size_t size_bytes = 0;
  };
  thread_local Scratch scratch;
  if (scratch.size_bytes < size_bytes) {
    // A block this large gets huge pages, which spread it evenly over the cache sets.
    const std::size_t wanted_bytes =
        size_bytes >= large_scratch_bytes ? std::max<std::size_t>(size_bytes, 4 << 20) : size_bytes;
    const Address address = runtime::allocate_host(wanted_bytes);
    if (address == 0) throw std::bad_alloc();
    runtime::release_host(std::exchange(scratch.address, address));
    scratch.size_bytes = wanted_bytes;
  }
  return host_pointer<std::byte>(scratch.address);
}

class CpuQueue final : public runtime::ImmediateQueue {
 public:
  void launch(const runtime::LoadedKernel& loaded, std::int64_t group_count,
              std::span<const std::uint64_t> arguments) override {
    const auto& kernel = static_cast<const CpuKernel&>(loaded);
    const auto run_groups = [&](std::int64_t first, std::int64_t end) {
      const DefaultFloatMode mode;
      std::byte* scratch = thread_scratch(kernel.scratch_bytes);
      for (std::int64_t group = first; group < end; ++group) (*kernel.function)(arguments.data(), group, scratch);
    };
    if (group_count == 1) return run_groups(0, 1);
    // A thread takes consecutive groups, so that it streams through memory and is the only one to touch its new pages.
    // Interrupts are handled between such runs, so a kernel that needs much scratch, whose groups take long, gets runs
    // of one.
    const bool has_long_groups = kernel.scratch_bytes >= large_scratch_bytes;
    const std::int64_t run = std::min(ceil_div(group_count, 16 * static_cast<std::int64_t>(runtime::thread_count())),
                                      has_long_groups ? 1 : max_run);
    const auto run_task = [&](std::size_t task) {
      const std::int64_t first = static_cast<std::int64_t>(task) * run;
      run_groups(first, std::min(first + run, group_count));
    };
    // Neighbouring groups of a product share an operand's panel, which is then read from memory once.
    runtime::parallel_for(static_cast<std::size_t>(ceil_div(group_count, run)), std::cref(run_task),
                          has_long_groups ? runtime::TaskOrder::Ascending : runtime::TaskOrder::ByThread);
  }

  void run(const runtime::RoutineCall& call) override { run_lapack(call); }

  void upload(Address destination, std::span<const std::byte> source) override {
    std::memcpy(host_pointer(destination), source.data(), source.size());
  }

  void download(std::span<std::byte> destination, Address source) override {
    std::memcpy(destination.data(), host_pointer(source), destination.size());
  }
};

class CpuBackend final : public runtime::Backend {
 public:
  CpuBackend() { properties_.interprets_small_work = environment_switch("TENURE_INTERPRET", true); }

  const runtime::DeviceProperties& properties() const override { return properties_; }
  std::unique_ptr<runtime::Queue> make_queue() override { return std::make_unique<CpuQueue>(); }

  std::string driver() override { return "LLVM " + Jit::get().version(); }

  std::uint64_t free_bytes() override { return runtime::free_host_memory_bytes(); }

  bool has_routine(std::string_view name, DType /*dtype*/) override { return has_lapack_routine(name); }

  Address allocate(MemorySpace /*space*/, std::size_t size_bytes) override {
    return runtime::allocate_host(size_bytes);
  }

  void release(MemorySpace /*space*/, Address address, std::size_t /*size_bytes*/) noexcept override {
    runtime::release_host(address);
  }

  std::string emit(const ir::Kernel& kernel) const override { return emit_llvm(kernel, properties_.target); }
  std::string compiler_identity() override { return Jit::get().identity(); }
  bool compiles_in_parallel() const override { return true; }
  std::string compile(const std::string& source) override { return Jit::get().compile(source); }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary, const ir::Kernel& kernel) override {
    return std::make_unique<CpuKernel>(Jit::get().link(binary), scratch_bytes(kernel));
  }

 private:
  runtime::DeviceProperties properties_{formatted("{}, {} threads", processor_name(), runtime::thread_count()),
                                        runtime::host_memory_bytes(), true, host_target()};
};

}  // namespace

std::unique_ptr<runtime::Backend> make_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace tenure::cpu
