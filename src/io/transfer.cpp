#include "io/transfer.hpp"

#include "ops/support.hpp"
#include "schedule/read_back.hpp"

namespace tenure::io {

Tensor read_tensor(const runtime::ByteSource& source, const Shape& shape, DType dtype, const Device& device) {
  check_shape("load", shape);
  runtime::Context& context = ops::context_for(device);
  const std::size_t size_bytes = byte_size(shape, dtype);
  const runtime::BufferPtr buffer = runtime::upload(context, source, size_bytes);
  const Tensor tensor = ops::wrap(graph::make_input(context, dtype, shape, buffer));
  context.counters().file_read_bytes += static_cast<std::int64_t>(size_bytes);
  return tensor;
}

void write_tensor(const Tensor& tensor, runtime::ByteSink& sink) { schedule::read_once(ops::node_of(tensor), sink); }

}  // namespace tenure::io
