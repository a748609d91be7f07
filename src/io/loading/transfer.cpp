#include "io/loading/transfer.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/error.hpp"
#include "engine/evaluation/read_back.hpp"
#include "io/formats/listing.hpp"
#include "io/loading/chunk_reader.hpp"
#include "io/loading/meaning.hpp"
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

Payload payload_of(const Member& member, const LoadOptions& options) try {
  std::variant<Payload, Unreadable> examined = examine(member);
  if (const auto* unreadable = std::get_if<Unreadable>(&examined)) throw BadContent(unreadable->cause);
  auto& payload = std::get<Payload>(examined);
  if (const auto* foreign =
          payload.meaning && options.decode ? std::get_if<Foreign>(&payload.meaning->encoding) : nullptr)
    fail<BadContent>("{}; decode=False gives its bytes", foreign->cause);
  if (element_count(payload.array.shape) == 0) payload.grid = nullptr;
  // Copied and streamed members are verified as they are read. Kernels read a shared mapping directly, so it is
  // verified now.
  if (options.mode == LoadMode::Shared || (options.verify && options.mode != LoadMode::Copy))
    StoredReader(*member.file, payload).verify();
  return std::move(payload);
} catch (const BadContent& cause) {
  reject_member(member, cause.what());
}

/// A member that is to be read, and at the end what it stores.
struct Reading {
  const Member& member;
  Payload payload;
  std::optional<Tensor> stored = std::nullopt;
};

void copy_members(std::span<Reading> readings, const LoadOptions& options) {
  std::deque<PayloadSource> payloads;
  std::vector<Reading*> packed;
  for (Reading& reading : readings) {
    if (reading.payload.grid) continue;
    payloads.emplace_back(reading.member, reading.payload, options.progress);
    packed.push_back(&reading);
  }
  if (!runtime::is_dry_run()) std::ranges::for_each(payloads, &PayloadSource::check_if_suspicious);

  runtime::Context& context = core::context_for(options.device);
  for (const Reading& reading : readings) context.check_dtype(reading.payload.array.dtype);
  for (auto& [member, payload, stored] : readings) {
    if (payload.grid)
      stored = copy_of(*chunk_reader(member, payload, options), payload.array.dtype, payload.array.shape, context);
  }
  std::vector<runtime::TypedSource> sources;
  sources.reserve(payloads.size());
  for (const PayloadSource& payload : payloads)
    sources.push_back({&payload, {payload.array().dtype, stored_shape(payload.array())}});
  const runtime::SerialLock turn(context);
  const std::vector<runtime::BufferPtr> buffers = runtime::upload(context, sources);
  for (std::size_t i = 0; i < packed.size(); ++i) {
    packed[i]->stored =
        core::wrap(graph::make_input(context, sources[i].type.dtype, sources[i].type.shape, buffers[i]));
    context.counters().file_read_bytes += static_cast<std::int64_t>(payloads[i].size_bytes());
    if (context.properties().holds_values) payloads[i].finish();
  }
}

void share_members(std::span<Reading> readings, const LoadOptions& options) {
  for (const Reading& reading : readings) check_shareable(reading.member, reading.payload);
  runtime::Context& context = core::context_for(options.device);
  if (!context.properties().holds_values) return copy_members(readings, options);
  for (Reading& reading : readings) {
    runtime::poll();
    const ArrayHeader& array = reading.payload.array;
    if (element_count(array.shape) == 0) {
      copy_members({&reading, 1}, options);
    } else {
      reading.stored = share_payload(reading.member, reading.payload, stored_shape(array), context);
    }
  }
}

void stream_members(std::span<Reading> readings, const LoadOptions& options) {
  for (const Reading& reading : runtime::is_dry_run() ? readings.first(0) : readings)
    PayloadSource(reading.member, reading.payload, options.progress).check_if_suspicious();
  runtime::Context& context = core::context_for(options.device);
  for (auto& [member, payload, stored] : readings) {
    member.file->wait_for_next_tick();
    stored = streaming::streamed_tensor(
        context, payload.array.dtype, stored_shape(payload.array),
        payload.grid ? chunk_reader(member, payload, options) : streamed_payload(member, payload, options));
  }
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
  // Members that are one tensor under several names are read once.
  std::vector<Reading> readings;
  std::vector<std::size_t> positions;
  std::map<std::pair<const InputFile*, std::string>, std::size_t> known;
  for (const Member* member : members) {
    Payload payload = payload_of(*member, options);
    positions.push_back(readings.size());
    if (payload.meaning) {
      const std::pair identity(member->file.get(), payload.meaning->same_as.value_or(member->name));
      positions.back() = known.emplace(identity, readings.size()).first->second;
    }
    if (positions.back() == readings.size()) readings.push_back({*member, std::move(payload)});
  }
  const auto read = options.mode == LoadMode::Copy     ? copy_members
                    : options.mode == LoadMode::Shared ? share_members
                                                       : stream_members;
  read(readings, options);
  std::vector<Tensor> tensors;
  tensors.reserve(positions.size());
  for (const std::size_t position : positions)
    tensors.push_back(interpreted(readings[position].stored.value(), readings[position].payload, options.decode));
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
