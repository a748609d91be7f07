#include "internal/interpreter/backend.hpp"

#include <algorithm>

#include "internal/interpreter/groups.hpp"
#include "internal/test_backend.hpp"
#include "runtime/streams/immediate_queue.hpp"

namespace tenure::testing {
namespace {

using ir::Instruction;
using ir::Op;

struct KeptKernel final : runtime::LoadedKernel {
  explicit KeptKernel(ir::Kernel lowered) : kernel(std::move(lowered)) {}
  ir::Kernel kernel;
};

class InterpretingQueue final : public runtime::ImmediateQueue {
 public:
  InterpretingQueue(DeviceMemory& memory, int subgroup_size, std::vector<std::string>& launches)
      : memory_(memory), subgroup_size_(subgroup_size), launches_(launches) {}

  void launch(const runtime::LoadedKernel& loaded, std::int64_t group_count,
              std::span<const std::uint64_t> arguments) override {
    const ir::Kernel& kernel = static_cast<const KeptKernel&>(loaded).kernel;
    int lanes = 1;
    for (const Instruction& instruction : kernel.code) lanes = std::max(lanes, instruction.type.lanes);
    launches_.push_back(formatted("{} x {} x {}", group_count, kernel.group_size, lanes));

    ++memory_.turn;
    run_groups(kernel, group_count, arguments, memory_, subgroup_size_);
  }

  void upload(Address destination, std::span<const std::byte> source) override {
    Allocation& allocation = memory_.nearest(destination);
    const std::size_t offset = allocation.offset_of(destination, source.size());
    std::ranges::copy(source, &allocation.bytes[offset]);
    std::fill_n(&allocation.writer[offset], source.size(), ++memory_.turn);
  }

  void download(std::span<std::byte> destination, Address source) override {
    const Allocation& allocation = memory_.nearest(source);
    const std::size_t offset = allocation.offset_of(source, destination.size());
    require(std::ranges::count(std::span(allocation.writer).subspan(offset, destination.size()), 0) == 0,
            "an element was never written");
    std::copy_n(&allocation.bytes[offset], destination.size(), destination.begin());
  }

 private:
  DeviceMemory& memory_;
  int subgroup_size_;
  std::vector<std::string>& launches_;
};

class InterpretingBackend final : public ForwardingBackend {
 public:
  InterpretingBackend(const ir::Target& target, std::vector<std::string>& launches) : launches_(launches) {
    own_properties.is_host = false;
    own_properties.target = target;
  }

  std::unique_ptr<runtime::Queue> make_queue() override {
    return std::make_unique<InterpretingQueue>(memory_, own_properties.target.subgroup_size, launches_);
  }

  Address allocate(MemorySpace space, std::size_t size_bytes) override {
    if (space == MemorySpace::Device) return memory_.allocate(size_bytes);
    return ForwardingBackend::allocate(space, size_bytes);
  }

  void release(MemorySpace space, Address address, std::size_t size_bytes) noexcept override {
    if (space == MemorySpace::Device) return memory_.release(address);
    ForwardingBackend::release(space, address, size_bytes);
  }

  // `load` is given the kernel itself, so there is no need for a source or a binary.
  std::string emit(const ir::Kernel&) const override { return ""; }
  std::string compiler_identity() override { return "interpreter"; }
  std::string compile(const std::string&) override { return ""; }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string&, const ir::Kernel& kernel) override {
    const ir::Target& target = own_properties.target;
    std::int64_t shared_bytes = 0;
    for (const ir::Memory& memory : kernel.memories) {
      shared_bytes += memory.element_count * static_cast<std::int64_t>(itemsize(memory.dtype));
    }
    require(shared_bytes <= std::max(target.shared_bytes, target.extended_shared_bytes), "too much shared memory");
    require(kernel.group_size <= target.max_group_size, "too many items");
    for (const Instruction& instruction : kernel.code) {
      require(instruction.op != Op::Fma || target.fused_multiply_add, "the target lacks an op");
      if (instruction.op == Op::Least || instruction.op == Op::Greatest)
        require(target.float32_extremes && instruction.type.dtype == float32, "the target lacks an op");
    }
    return std::make_unique<KeptKernel>(kernel);
  }

 private:
  DeviceMemory memory_;
  std::vector<std::string>& launches_;
};

}  // namespace

std::unique_ptr<runtime::Backend> make_interpreter(const ir::Target& target, std::vector<std::string>& launches) {
  return std::make_unique<InterpretingBackend>(target, launches);
}

}  // namespace tenure::testing
