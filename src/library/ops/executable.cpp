// A user's StableHLO program.

#include <algorithm>

#include "backends/kinds.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "engine/evaluation/scope.hpp"
#include "library/ops/support.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/transfer/transfer.hpp"
#include "tenure/pjrt.hpp"

namespace tenure::pjrt {
namespace {

/// A serialised program consists of this string, which ends in the format's version; a checksum of the rest, in 32
/// hexadecimal digits; and the plugin's own bytes.
constexpr std::string_view magic = "tenure pjrt 1\n";
constexpr std::size_t checksum_digits = 32;

runtime::Context& context_for(const Device& device) {
  if (!backends::backend_kind_of(device).takes_graphs)
    fail<DeviceError>("a StableHLO program needs a pjrt device, not {}", device.name());
  return core::context_for(device);
}

runtime::ArrayStore& store_of(runtime::Context& context) { return *context.backend().arrays(); }

std::string describe(const TensorType& type) {
  return formatted("{} of shape {}", dtype_name(type.dtype), tenure::to_string(type.shape));
}

void check_arguments(const Executable& program, const std::vector<Tensor>& arguments) {
  const std::optional<std::vector<TensorType>>& parameters = program.parameters();
  if (parameters && parameters->size() != arguments.size())
    fail<TypeError>("the program takes {} arguments, not {}", parameters->size(), arguments.size());
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const TensorType given = core::node_of(arguments[at])->type();
    if (arguments[at].device() != program.device()) {
      fail<DeviceError>("the program is on {} and its argument {} on {}; move that with to_device",
                        program.device().name(), at + 1, arguments[at].device().name());
    }
    if (!parameters || (*parameters)[at] == given) continue;
    const std::string cause =
        formatted("the program's argument {} must be {}, not {}", at + 1, describe((*parameters)[at]), describe(given));
    if ((*parameters)[at].dtype != given.dtype) throw TypeError(cause);
    throw ValueError(cause);
  }
}

/// The tensor as an array of its own shape in the device's memory.
graph::NodePtr as_argument(const Tensor& x) {
  const graph::NodePtr& node = core::node_of(x);
  const bool serves = node->size == 0 || (!node->is_view() && node->space == MemorySpace::Device);
  return serves ? node : engine::record_copy(node);
}

/// A tensor's shape is fixed, so an output whose extents depend on the data is cut to them, on the host.
runtime::ArrayPtr cut_to_size(runtime::ArrayStore& store, const runtime::DeviceArray& output,
                              const PluginBufferInfo& info) {
  for (std::size_t axis = 0; axis < info.dimensions.size(); ++axis) {
    if (info.unpadded_dimensions[axis] < 0 || info.unpadded_dimensions[axis] > info.dimensions[axis]) {
      fail<ValueError>("the program gave an output the shape {}, outside its bounds {}",
                       tenure::to_string(info.unpadded_dimensions), tenure::to_string(info.dimensions));
    }
  }
  const TensorType type{info.element_type, info.unpadded_dimensions};
  std::vector<std::byte> bytes(byte_size(info.dimensions, type.dtype));
  output.read(0, bytes);
  return store.upload(type, bytes);
}

}  // namespace

Executable Executable::compile(std::string_view code, const Device& device) {
  const runtime::WaitScope scope;
  runtime::Context& context = context_for(device);
  Executable program(device, store_of(context).compile_program(code));
  ++context.counters().compiles;
  return program;
}

Executable Executable::deserialize(std::string_view bytes, const Device& device) {
  if (!bytes.starts_with(magic) || bytes.size() < magic.size() + checksum_digits)
    fail<ValueError>("deserialize: these bytes are not from Executable's serialize");
  const std::string_view own = bytes.substr(magic.size() + checksum_digits);
  if (hash_bytes(own).hex() != bytes.substr(magic.size(), checksum_digits))
    fail<ValueError>("deserialize: the bytes are damaged or cut short");
  const runtime::WaitScope scope;
  return {device, store_of(context_for(device)).load_program(own)};
}

std::string Executable::serialize() const {
  const std::string own = compiled_->serialize();
  return std::string(magic) + hash_bytes(own).hex() + own;
}

const std::optional<std::vector<TensorType>>& Executable::parameters() const { return compiled_->parameters(); }
const std::vector<TensorType>& Executable::outputs() const { return compiled_->outputs(); }
NamedValues Executable::cost_analysis() const { return compiled_->cost_analysis(); }

std::vector<Tensor> Executable::operator()(const std::vector<Tensor>& arguments) const {
  check_arguments(*this, arguments);
  const runtime::WaitScope scope;
  runtime::Context& context = context_for(device_);
  runtime::ArrayStore& store = store_of(context);
  std::vector<graph::NodePtr> nodes;
  std::ranges::transform(arguments, std::back_inserter(nodes), as_argument);
  engine::evaluate(nodes);

  graph::Checks checks;
  std::vector<runtime::BufferPtr> buffers;
  std::vector<runtime::ArrayPtr> arrays;
  std::vector<const runtime::Buffer*> reads;
  for (const graph::NodePtr& node : nodes) {
    const runtime::BufferPtr& buffer = buffers.emplace_back(engine::resident_buffer(node));
    if (buffer->pending_copy) buffer->pending_copy->wait();
    arrays.push_back(node->size != 0 ? buffer->array : store.upload(node->type(), {}));
    reads.push_back(buffer.get());
    checks = graph::merged(checks, node->checks);
  }
  std::vector<runtime::BufferPtr> results;
  std::vector<const runtime::Buffer*> writes;
  runtime::Stream& stream = engine::current_stream(context);
  stream.throttle();
  for (const TensorType& type : outputs()) {
    results.push_back(context.allocate(byte_size(type.shape, type.dtype), &stream));
    writes.push_back(results.back().get());
  }
  {
    const runtime::Submission submission(stream, reads, writes, "kernel", "StableHLO program");
    arrays = store.run_program(stream, *compiled_, arrays);
  }
  ++context.counters().launches;
  ++context.counters().submissions;

  std::vector<Tensor> tensors;
  for (std::size_t at = 0; at < arrays.size(); ++at) {
    const PluginBufferInfo info = arrays[at]->info();
    if (!info.dynamic_axes.empty()) {
      arrays[at] = cut_to_size(store, *arrays[at], info);
      results[at] = context.allocate(byte_size(info.unpadded_dimensions, info.element_type), &stream);
    }
    results[at]->array = arrays[at];
    const graph::NodePtr node = graph::make_input(context, info.element_type, info.unpadded_dimensions, results[at]);
    node->checks = checks;
    tensors.push_back(core::wrap(node));
  }
  return tensors;
}

}  // namespace tenure::pjrt
