#include "library/ops/sharing.hpp"

#include <array>

#include "base/error.hpp"
#include "engine/evaluation/scope.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/stream.hpp"

namespace tenure {
namespace ops {

Loan::Loan(graph::NodePtr node, runtime::BufferPtr buffer) : node_(std::move(node)), buffer_(std::move(buffer)) {
  ++node_->writers;
  ++node_->past_writers;
  node_->value_id = graph::new_value_id();
}

void Loan::hand_over(std::optional<std::uintptr_t> other) const {
  if (buffer_->pending_copy) buffer_->pending_copy->wait();
  runtime::Stream& stream = engine::current_stream(node_->context);
  const std::array used = {buffer_.get()};
  const runtime::Submission submission(stream, used, used);
  if (other) stream.queue().hand_over(*other);
}

Loan::~Loan() {
  // The borrower may have queued work on the memory, on any stream, and released it at once. Foreign memory needs no
  // such care, since only the library that owns it reuses it.
  if (!buffer_->is_foreign()) note_others_work(node_->context, *buffer_);
  --node_->writers;
}

void note_others_work(runtime::Context& context, const runtime::Buffer& buffer) {
  const runtime::WaitScope scope;
  if (runtime::Stream* others = context.streams().of_other_libraries()) buffer.note_write(others->now());
}

SharedMemory lent(const Tensor& x, std::shared_ptr<const Loan> loan, const ShareOptions& options) {
  const ir::Layout layout = graph::layout_of(*node_of(x));
  Shape strides;
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) strides.push_back(layout.stride(axis));
  const runtime::BufferPtr buffer = engine::buffer_of(node_of(x));
  const runtime::Address address = buffer->address() + static_cast<std::uint64_t>(layout.offset) * itemsize(x.dtype());
  if (options.on_host) {
    void* data = x.size() > 0 ? context_of(x).backend().host_view(address) : nullptr;
    if (data == nullptr && x.size() > 0)
      fail<ValueError>("sharing memory: the host cannot read the memory of {}", x.device().name());
    buffer->wait_to_read();
    graph::base_of(node_of(x))->had_host_writer = true;
    buffer->wait_to_write();
    return {data, x.dtype(), x.shape(), strides, Device("cpu"), std::move(loan)};
  }
  loan->hand_over(options.stream);
  return {runtime::host_pointer<void>(address), x.dtype(), x.shape(), strides, x.device(), std::move(loan)};
}

}  // namespace ops

namespace {

constexpr std::string_view name = "sharing memory";

/// The positions that the elements span, counted from the one whose indices are zero.
std::pair<std::int64_t, std::int64_t> reach_of(const SharedMemory& memory) {
  core::WideInteger lowest = 0;
  core::WideInteger highest = 0;
  for (std::size_t axis = 0; axis < memory.shape.size(); ++axis) {
    const core::WideInteger travel = static_cast<core::WideInteger>(memory.strides[axis]) * (memory.shape[axis] - 1);
    (travel < 0 ? lowest : highest) += travel;
  }
  if (highest - lowest >= std::int64_t{1} << 56)
    fail<ValueError>("{}: the strides {} reach too far", name, to_string(memory.strides));
  return {static_cast<std::int64_t>(lowest), static_cast<std::int64_t>(highest)};
}

}  // namespace

Tensor from_shared_memory(const SharedMemory& memory) {
  check_shape(name, memory.shape);
  if (memory.strides.size() != memory.shape.size())
    fail<ValueError>("{}: strides {} do not match shape {}", name, to_string(memory.strides), to_string(memory.shape));
  runtime::Context& context = core::context_for(memory.device);
  core::check_can_lend(name, context, MemorySpace::Device);
  if (element_count(memory.shape) == 0)
    return core::wrap(graph::make_node(context, {ir::NodeKind::Input, memory.dtype, memory.shape}));

  const bool is_host = context.properties().is_host;
  const std::size_t element_bytes = itemsize(memory.dtype);
  const std::size_t alignment = is_host ? itemsize(part_dtype(memory.dtype)) : element_bytes;
  const auto origin = reinterpret_cast<runtime::Address>(memory.data);
  if (origin == 0 || origin % alignment != 0) {
    fail<ValueError>("{}: {} needs an address that is a multiple of {}, not {:#x}", name, dtype_name(memory.dtype),
                     alignment, origin);
  }
  const auto [lowest, highest] = reach_of(memory);
  runtime::Address start = origin + static_cast<std::uint64_t>(lowest) * element_bytes;
  // The GPU schedules judge alignment by offsets alone, so start the buffer at an aligned address, and make the tensor
  // a view of it.
  if (!is_host) start -= start % runtime::allocation_alignment_bytes;
  const auto offset = static_cast<std::int64_t>((origin - start) / element_bytes);

  const Shape span = {offset + highest + 1};
  if (!context.backend().can_reach(start, byte_size(span, memory.dtype)))
    fail<ValueError>("{}: the address {:#x} is not in memory that {} can reach", name, origin, memory.device.name());
  const auto buffer =
      std::make_shared<runtime::Buffer>(context.pool(), start, byte_size(span, memory.dtype), memory.owner);
  buffer->note_write(engine::current_stream(context).now());
  const graph::NodePtr base = graph::make_input(context, memory.dtype, span, buffer);
  base->is_foreign = true;
  base->writers = memory.frozen ? 0 : 1;
  return core::wrap(graph::make_view(base, memory.shape, {memory.strides, offset}));
}

Tensor from_pointer(const void* data, DType dtype, const Shape& shape, const PointerOptions& options) {
  // Only the deleter may change the memory.
  void* const memory = const_cast<void*>(data);
  const std::shared_ptr<const void> owner = options.deleter ? std::shared_ptr<void>(memory, options.deleter) : nullptr;
  check_shape(name, shape);
  const ir::Layout layout = ir::packed_layout(shape);
  Shape packed;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) packed.push_back(layout.stride(axis));
  return from_shared_memory({memory, dtype, shape, options.strides.empty() ? packed : options.strides, options.device,
                             owner, options.frozen});
}

std::optional<std::uintptr_t> native_stream(const Device& device) { return Stream::current(device).native_handle(); }

}  // namespace tenure
