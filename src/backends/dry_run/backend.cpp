#include "backends/dry_run/backend.hpp"

#include "base/device_name.hpp"
#include "base/error.hpp"
#include "runtime/dry_run.hpp"
#include "runtime/memory/host_memory.hpp"
#include "runtime/streams/immediate_queue.hpp"

namespace tenure::dry_run {
namespace {

using runtime::Address;

[[noreturn]] void refuse() { broken("the dry-run device was given work"); }

class DryRunQueue final : public runtime::ImmediateQueue {
 public:
  void launch(const runtime::LoadedKernel& /*kernel*/, std::int64_t /*group_count*/,
              std::span<const std::uint64_t> /*arguments*/) override {
    refuse();
  }

  void upload(Address /*destination*/, std::span<const std::byte> /*source*/) override { refuse(); }
  void download(std::span<std::byte> /*destination*/, Address /*source*/) override { refuse(); }
};

class DryRunBackend final : public runtime::Backend {
 public:
  const runtime::DeviceProperties& properties() const override { return properties_; }
  std::string driver() override { return "none"; }
  std::unique_ptr<runtime::Queue> make_queue() override { return std::make_unique<DryRunQueue>(); }

  Address allocate(MemorySpace space, std::size_t size_bytes) override {
    return space == MemorySpace::Device ? runtime::allocation_alignment_bytes : runtime::allocate_host(size_bytes);
  }

  void release(MemorySpace space, Address address, std::size_t /*size_bytes*/) noexcept override {
    if (space != MemorySpace::Device) runtime::release_host(address);
  }

  runtime::WorkCount* work_count() override {
    if (!runtime::is_dry_run())
      fail<DeviceError>("{} holds no values: it serves only the dry run that choose_device makes of a job",
                        dry_run_kind);
    return runtime::dry_run_work;
  }

  void check_can_lend(std::string_view /*operation*/, const Device& device, MemorySpace /*space*/) const override {
    fail<DeviceError>("{} has no memory to give an address of", device.name());
  }

  std::string emit(const ir::Kernel& /*kernel*/) const override { refuse(); }
  std::string compiler_identity() override { refuse(); }
  std::string compile(const std::string& /*source*/) override { refuse(); }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string& /*binary*/, const ir::Kernel& /*kernel*/) override {
    refuse();
  }

 private:
  runtime::DeviceProperties properties_{
      .description = "dry run",
      .memory_bytes = std::uint64_t{1} << 62,
      .target = {.vector_bytes = 32, .shared_bytes = 512 << 10, .fused_multiply_add = true},
      .holds_values = false};
};

}  // namespace

std::unique_ptr<runtime::Backend> make_backend() { return std::make_unique<DryRunBackend>(); }

}  // namespace tenure::dry_run
