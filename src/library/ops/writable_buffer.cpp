#include "tenure/writable_buffer.hpp"

#include "base/error.hpp"
#include "library/core/event.hpp"
#include "library/ops/support.hpp"
#include "runtime/memory/serial_lock.hpp"

namespace tenure {

struct WritableBuffer::State {
  State(const Shape& shape, DType dtype, const WritableBufferOptions& options)
      : shape(shape), dtype(dtype), stream(Stream::current(options.device)), held(StreamAccess::held(stream)) {
    check_shape("WritableBuffer", shape);
    core::check_can_lend("WritableBuffer", held.context(), options.memory_space);
    const bool is_own = options.memory_space == MemorySpace::Device;
    const runtime::SerialLock turn(held.context());
    buffer = held.context().allocate(byte_size(shape, dtype), is_own ? &held.stream() : nullptr, options.memory_space);
    if (buffer->is_on_host()) {
      buffer->wait_to_write();
    } else {
      held.stream().resume();
      buffer->order_write(held.stream());
    }
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  /// Whether it is frozen or dropped, the user's work on it may still be queued.
  ~State() {
    if (!buffer->is_on_host()) buffer->note_write(held.stream().now());
  }

  const Shape shape;
  const DType dtype;
  const Stream stream;
  engine::HeldStream& held;
  runtime::BufferPtr buffer;
};

WritableBuffer::WritableBuffer(const Shape& shape, DType dtype, const WritableBufferOptions& options)
    : state_(std::make_unique<State>(shape, dtype, options)) {}
WritableBuffer::WritableBuffer(WritableBuffer&& other) noexcept = default;
WritableBuffer& WritableBuffer::operator=(WritableBuffer&& other) noexcept = default;
WritableBuffer::~WritableBuffer() = default;

const WritableBuffer::State& WritableBuffer::state() const {
  if (!state_) fail<ValueError>("WritableBuffer: it has been frozen or moved from");
  return *state_;
}

const Shape& WritableBuffer::shape() const { return state().shape; }
DType WritableBuffer::dtype() const { return state().dtype; }
std::size_t WritableBuffer::size_bytes() const { return state().buffer->size_bytes(); }
const Stream& WritableBuffer::stream() const { return state().stream; }
void* WritableBuffer::data() const { return runtime::host_pointer<void>(state().buffer->address()); }

void WritableBuffer::check_dtype(DType wanted) const {
  if (wanted != dtype())
    fail<TypeError>("WritableBuffer: asked for {}, but it holds {}", dtype_name(wanted), dtype_name(dtype()));
}

Tensor WritableBuffer::freeze() && {
  const State& own = state();
  runtime::Stream& stream = own.held.stream();
  Tensor frozen = core::wrap(graph::make_input(own.held.context(), own.dtype, own.shape, own.buffer));
  const bool is_on_stream = !own.buffer->is_on_host();
  state_.reset();
  // Insert a marker now, so that readers on other streams do not wait for work that is queued on this one later.
  if (is_on_stream) stream.mark();
  return frozen;
}

}  // namespace tenure
