#include "backends/vulkan/backend.hpp"

#include <optional>

#include "backends/vulkan/arithmetic_trial.hpp"
#include "backends/vulkan/matrix_trial.hpp"
#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/queue.hpp"
#include "backends/vulkan/spirv_emitter.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"

namespace tenure::vulkan {
namespace {

using runtime::Address;

Abilities lowered_abilities(const PhysicalDevice& physical) {
  if (!physical.problem.empty()) throw DeviceError(physical.problem);
  Abilities abilities = physical.abilities;
  abilities.lower(environment_variable("TENURE_VULKAN_LIMITS").value_or(""));
  return abilities;
}

class VulkanBackend final : public runtime::Backend {
 public:
  explicit VulkanBackend(const PhysicalDevice& physical)
      : abilities_(lowered_abilities(physical)), gpu_(physical, abilities_) {
    for (const DType dtype : all_dtypes()) {
      if (abilities_.float64 != 0 || part_dtype(dtype) != float64) dtypes_.push_back(dtype);
    }
    properties_ = {physical.properties.deviceName, allocator_.heap_bytes(), false, abilities_.target(), dtypes_};
    properties_.is_software = physical.is_software();
    // An integrated GPU shares the host's memory, and so its speed.
    if (physical.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU)
      properties_.peak_rates = {.bandwidth_bytes_per_second = 5e10, .float32_flops = 1e12, .float64_flops = 6e10};
    // A submission costs several times what a launch on CUDA does.
    properties_.staging_piece_bytes = std::size_t{4} << 20;
    properties_.max_buffer_bytes = allocator_.max_buffer_bytes();

    if (abilities_.limits_loops) install_loop_alarm();
    const ArithmeticTrial trial = try_arithmetic(*this, abilities_.float64 != 0);
    if (!trial.fuses_multiply_add) abilities_.fused_multiply_add = 0;
    if (!trial.divides_exactly) abilities_.exact_division = 0;
    if (!trial.inverts_roots) abilities_.reciprocal_sqrt = 0;
    if (abilities_.has_matrices() && !try_matrices(*this))
      abilities_.float16_matrices = abilities_.bfloat16_matrices = abilities_.int8_matrices =
          abilities_.float16_conversions = 0;
    properties_.target = abilities_.target();
    idle_at_exit_.emplace([this] { gpu_.wait_idle(); });
  }

  const runtime::DeviceProperties& properties() const override { return properties_; }
  std::string driver() override { return gpu_.physical().driver; }
  std::unique_ptr<runtime::Queue> make_queue() override { return queue_for(runtime::QueueUse::Anything); }
  std::unique_ptr<runtime::Queue> make_copy_queue() override { return queue_for(runtime::QueueUse::Copies); }

  std::uint64_t free_bytes() override { return allocator_.free_bytes(); }

  Address allocate(MemorySpace space, std::size_t size_bytes) override {
    gpu_.check_not_lost();
    return heap_of(space).allocate(size_bytes);
  }

  void release(MemorySpace space, Address address, std::size_t size_bytes) noexcept override {
    heap_of(space).release(address, size_bytes);
  }

  bool can_reach(Address address, std::size_t size_bytes) override {
    return device_memory_.find(address, size_bytes).has_value();
  }

  std::size_t max_import_bytes() const override { return abilities_.imports != 0 ? allocator_.max_plain_bytes() : 0; }
  std::shared_ptr<const void> import(std::span<std::byte> pages) override { return host_memory_.import(pages).owner; }

  runtime::SharedPages share(std::span<std::byte> pages) override {
    if (max_import_bytes() == 0) fail<DeviceError>("its driver does not import a file's pages");
    if (pages.size() > max_import_bytes()) {
      fail<DeviceError>("one import is limited to {} (maxMemoryAllocationSize)",
                        format_bytes(static_cast<double>(max_import_bytes())));
    }
    runtime::SharedPages shared = device_memory_.import(pages);
    if (!shared.owner || shared.address % runtime::allocation_alignment_bytes != 0)
      fail<DeviceError>("its driver refused to import the file's pages");
    return shared;
  }

  void* host_view(Address address) override { return device_memory_.host_view(address); }

  std::string emit(const ir::Kernel& kernel) const override { return emit_spirv(guarded(kernel), abilities_); }
  std::string readable_source(const ir::Kernel& kernel) const override { return ir::print(kernel); }

  std::string compiler_identity() override {
    return formatted("vulkan 1 {} subgroups of {}", gpu_.physical().pipeline_identity, abilities_.subgroup_size);
  }

  bool compiles_in_parallel() const override { return true; }
  std::string compile(const std::string& source) override { return pipelines_.compile(source); }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary, const ir::Kernel& kernel) override {
    return pipelines_.load(binary, guarded(kernel));
  }

 private:
  void install_loop_alarm() {
    loop_alarm_ = allocator_.allocate(MemorySpace::Device, runtime::allocation_alignment_bytes);
    void* on_host = loop_alarm_ && loop_alarm_->is_host_visible ? allocator_.host_view_of(*loop_alarm_) : nullptr;
    if (on_host == nullptr) fail<DeviceError>("it has no memory that both its kernels and the host can use");
    gpu_.watch(*new (on_host) LoopAlarm);
  }

  ir::Kernel guarded(const ir::Kernel& kernel) const {
    return abilities_.limits_loops ? with_loop_alarm(kernel, properties_.target) : kernel;
  }

  Heap& heap_of(MemorySpace space) { return space == MemorySpace::Device ? device_memory_ : host_memory_; }

  std::unique_ptr<runtime::Queue> queue_for(runtime::QueueUse use) {
    const Address alarm = loop_alarm_ ? loop_alarm_->address : 0;
    return vulkan::make_queue({gpu_, abilities_, device_memory_, host_memory_, timestamps_, alarm}, use);
  }

  Abilities abilities_;
  Gpu gpu_;
  Allocator allocator_{gpu_, abilities_};
  Heap device_memory_{allocator_, MemorySpace::Device};
  Heap host_memory_{allocator_, MemorySpace::PinnedHost};
  TimestampPool timestamps_{gpu_};
  PipelineMaker pipelines_{gpu_, abilities_};
  std::unique_ptr<Allocation> loop_alarm_;
  std::vector<DType> dtypes_;
  runtime::DeviceProperties properties_;
  /// Constructed after the arithmetic trial, when the driver has created its statics, so that at exit it runs before
  /// they are destroyed.
  std::optional<runtime::IdleAtExit> idle_at_exit_;
};

const PhysicalDevice& physical_device(int index) {
  // Drivers that were loaded before a fork do not work in the child.
  static const runtime::ForkWatch& fork_watch = *new runtime::ForkWatch("vulkan", false);
  fork_watch.check();
  return physical_devices().at(static_cast<std::size_t>(index));
}

}  // namespace

int count_devices() {
  if (physical_devices().empty()) fail<DeviceError>("the Vulkan drivers see no device");
  physical_device(0);
  return static_cast<int>(physical_devices().size());
}

std::string why_only_by_name(int index) { return why_only_by_name(physical_device(index)); }

std::unique_ptr<runtime::Backend> make_backend(int index, CudaUuids cuda_uuids) {
  check_not_hidden(physical_device(index), cuda_uuids);
  return std::make_unique<VulkanBackend>(physical_device(index));
}

}  // namespace tenure::vulkan
