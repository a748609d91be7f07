#include "io/loading/transfer.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <set>

#include "engine/evaluation/read_back.hpp"
#include "io/formats/listing.hpp"
#include "io/loading/payload_source.hpp"
#include "io/loading/shared_payload.hpp"
#include "io/loading/streamed_payload.hpp"
#include "library/core/tensor_nodes.hpp"
#include "library/streaming/streamer.hpp"
#include "runtime/memory/serial_lock.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::io {
namespace {

/// How much of a strided tensor is packed at once.
constexpr std::uint64_t min_part_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t max_part_bytes = std::uint64_t{64} << 20;

Shape reversed(Shape shape) {
  std::reverse(shape.begin(), shape.end());
  return shape;
}

// Column-major elements are the row-major ones of the transpose.

Shape stored_shape(const ArrayHeader& array) { return array.fortran_order ? reversed(array.shape) : array.shape; }

Tensor in_own_order(const Tensor& stored, const ArrayHeader& array) {
  if (!array.fortran_order) return stored;
  Shape axes = array.shape;
  std::iota(axes.begin(), axes.end(), 0);
  return permute_dims(stored, reversed(axes));
}

Payload payload_of(const Member& member, const LoadOptions& options) try {
  std::variant<Payload, Unreadable> examined = examine(member);
  if (const auto* unreadable = std::get_if<Unreadable>(&examined)) throw BadContent(unreadable->cause);
  // Copied and streamed members are verified as they are read. Kernels read a shared mapping directly, so it is
  // verified now.
  if (options.mode == LoadMode::Shared || (options.verify && options.mode != LoadMode::Copy))
    StoredReader(*member.file, std::get<Payload>(examined)).verify();
  return std::get<Payload>(std::move(examined));
} catch (const BadContent& cause) {
  reject_member(member, cause.what());
}

std::vector<Tensor> copy_members(std::span<const Member* const> members, const LoadOptions& options) {
  std::deque<PayloadSource> payloads;
  for (const Member* member : members) payloads.emplace_back(*member, payload_of(*member, options), options.progress);
  if (!runtime::is_dry_run()) std::ranges::for_each(payloads, &PayloadSource::check_if_suspicious);

  runtime::Context& context = core::context_for(options.device);
  std::vector<runtime::TypedSource> sources;
  for (const PayloadSource& payload : payloads) {
    context.check_dtype(payload.array().dtype);
    sources.push_back({&payload, {payload.array().dtype, stored_shape(payload.array())}});
  }
  const runtime::SerialLock turn(context);
  const std::vector<runtime::BufferPtr> buffers = runtime::upload(context, sources);
  std::vector<Tensor> tensors;
  for (const PayloadSource& payload : payloads) {
    const ArrayHeader& array = payload.array();
    const graph::NodePtr stored = graph::make_input(context, array.dtype, stored_shape(array), buffers[tensors.size()]);
    tensors.push_back(in_own_order(core::wrap(stored), array));
    context.counters().file_read_bytes += static_cast<std::int64_t>(payload.size_bytes());
    if (context.properties().holds_values) payload.finish();
  }
  return tensors;
}

std::vector<Tensor> share_members(std::span<const Member* const> members, const LoadOptions& options) {
  std::vector<Payload> payloads;
  for (const Member* member : members) check_shareable(*member, payloads.emplace_back(payload_of(*member, options)));
  runtime::Context& context = core::context_for(options.device);
  if (!context.properties().holds_values) return copy_members(members, options);

  std::vector<Tensor> tensors;
  for (const Payload& payload : payloads) {
    const auto member = members.subspan(tensors.size(), 1);
    const ArrayHeader& array = payload.array;
    runtime::poll();
    tensors.push_back(element_count(array.shape) == 0
                          ? copy_members(member, options)[0]
                          : in_own_order(share_payload(*member[0], payload, stored_shape(array), context), array));
  }
  return tensors;
}

std::vector<Tensor> stream_members(std::span<const Member* const> members, const LoadOptions& options) {
  std::vector<Payload> payloads;
  for (const Member* member : members) {
    payloads.push_back(payload_of(*member, options));
    if (!runtime::is_dry_run()) PayloadSource(*member, payloads.back(), options.progress).check_if_suspicious();
  }
  runtime::Context& context = core::context_for(options.device);
  std::vector<Tensor> tensors;
  for (const Payload& payload : payloads) {
    const Member& member = *members[tensors.size()];
    const ArrayHeader& array = payload.array;
    member.file->wait_for_next_tick();
    tensors.push_back(in_own_order(streaming::streamed_tensor(context, array.dtype, stored_shape(array),
                                                              streamed_payload(member, payload, options)),
                                   array));
  }
  return tensors;
}

class ReportingSink final : public runtime::ByteSink {
 public:
  ReportingSink(runtime::ByteSink& inner, const Progress& progress) : inner_(inner), progress_(progress) {}

  void write(std::span<const std::byte> bytes) override {
    // Write in steps and check for interrupts between them, since compressing is slow.
    constexpr std::size_t step_bytes = std::size_t{8} << 20;
    for (std::size_t offset_bytes = 0; offset_bytes < bytes.size(); offset_bytes += step_bytes) {
      runtime::poll();
      const auto step = bytes.subspan(offset_bytes, std::min(step_bytes, bytes.size() - offset_bytes));
      inner_.write(step);
      if (progress_) progress_(step.size());
    }
  }

  std::optional<runtime::FilePlace> next_place() const override { return inner_.next_place(); }

  bool can_write_ahead() const override { return inner_.can_write_ahead(); }
  void write_ahead(std::uint64_t offset_bytes, std::span<const std::byte> bytes) override {
    inner_.write_ahead(offset_bytes, bytes);
  }

  void skip(std::size_t size_bytes) override {
    inner_.skip(size_bytes);
    if (progress_) progress_(size_bytes);
  }

 private:
  runtime::ByteSink& inner_;
  const Progress& progress_;
};

bool is_packed(const graph::Node& node) { return ir::is_packed(node.shape(), graph::layout_of(node)); }

/// It recurses once for each axis at most.
void write_in_parts(const Tensor& tensor, std::int64_t part_bytes, runtime::ByteSink& sink) {
  const graph::NodePtr& node = core::node_of(tensor);
  const auto size_bytes = static_cast<std::int64_t>(byte_size(tensor.shape(), tensor.dtype()));
  if (size_bytes <= part_bytes || is_packed(*node)) return engine::read_once(node, sink);
  const std::int64_t rows = tensor.shape()[0];
  const std::int64_t step = part_bytes / (size_bytes / rows);
  for (std::int64_t row = 0; row < rows; row += std::max<std::int64_t>(step, 1))
    write_in_parts(step == 0 ? tensor[row] : tensor[slice(row, row + step)], part_bytes, sink);
}

}  // namespace

std::vector<Tensor> read_tensors(std::span<const Member* const> members, const LoadOptions& options) {
  const runtime::WaitScope scope;
  std::set<const InputFile*> files;
  for (const Member* member : members) files.insert(member->file.get());
  std::ranges::for_each(files, &InputFile::check_unchanged);
  const auto read = options.mode == LoadMode::Copy     ? copy_members
                    : options.mode == LoadMode::Shared ? share_members
                                                       : stream_members;
  std::vector<Tensor> tensors = read(members, options);
  std::ranges::for_each(files, &InputFile::check_unchanged);
  return tensors;
}

void write_tensor(const Tensor& tensor, runtime::ByteSink& sink, const Progress& progress) {
  ReportingSink reporting(sink, progress);
  const graph::NodePtr& node = core::node_of(tensor);
  const bool is_large = byte_size(tensor.shape(), tensor.dtype()) > min_part_bytes;
  // A view that is no larger than its pending base is computed by itself, in one go.
  const bool is_cut =
      is_large && !is_packed(*node) && (node->size > graph::base_of(node)->size || engine::buffer_of(node));
  if (!is_cut || node->is_streamed()) return engine::read_once(node, reporting);
  engine::evaluate({&node, 1});
  const std::uint64_t room_bytes = node->context.pool().available_bytes() / 2;
  write_in_parts(tensor, static_cast<std::int64_t>(std::clamp(room_bytes, min_part_bytes, max_part_bytes)), reporting);
}

}  // namespace tenure::io
