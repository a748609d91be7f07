#include "library/streaming/segments.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <set>

#include "library/streaming/background.hpp"
#include "library/streaming/chunked_elements.hpp"
#include "library/streaming/file_runs.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::streaming {
namespace {

template <class Result>
Result wait_for(std::future<Result>& future) {
  while (future.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) runtime::poll();
  return future.get();
}

/// Hides the sink's file position from a download, so that it does not map the file. Mapping it again for each block
/// would cost more than it saves.
class PlainSink final : public runtime::ByteSink {
 public:
  explicit PlainSink(runtime::ByteSink& inner) : inner_(inner) {}

  void write(std::span<const std::byte> bytes) override { inner_.write(bytes); }

 private:
  runtime::ByteSink& inner_;
};

std::vector<runtime::BufferPtr> upload_all(runtime::Context& context, std::span<const runtime::TypedSource> sources) {
  const auto is_sequential = [](const runtime::TypedSource& typed) { return typed.source->is_sequential(); };
  if (std::ranges::none_of(sources, is_sequential)) return runtime::upload(context, sources);
  std::vector<runtime::BufferPtr> buffers;
  for (const runtime::TypedSource& source : sources) buffers.push_back(runtime::upload(context, source));
  return buffers;
}

}  // namespace

std::vector<ReadBlock> SegmentReader::read(std::int64_t first_block, std::int64_t count) const {
  std::vector<ReadBlock> blocks;
  for (std::int64_t number = first_block; number < std::min(first_block + count, segmented_.pass.block_count());
       ++number) {
    ReadBlock& block = blocks.emplace_back(ReadBlock{number, segmented_.pass.demand(graph_, number)});
    for (const VertexBox& part : reads_of(graph_, block.demand)) block.reads.emplace(part, nullptr);
  }
  std::vector<Read*> packed;
  std::map<std::size_t, std::vector<Read*>> chunked;
  std::set<const graph::FileElements*> files;
  for (ReadBlock& block : blocks) {
    for (Read& read : block.reads) {
      const graph::FileElements& file = *graph_[read.first.vertex].file;
      (as_chunked(file) != nullptr ? chunked[read.first.vertex] : packed).push_back(&read);
      files.insert(&file);
    }
  }
  if (files.empty()) return blocks;

  // Check before reading as well as after, so that a truncated file is reported as changed.
  std::ranges::for_each(files, &graph::FileElements::check_unchanged);
  if (!packed.empty()) read_packed(packed);
  for (const auto& [vertex, reads] : chunked) read_chunked(graph_[vertex], reads);
  std::ranges::for_each(files, &graph::FileElements::check_unchanged);
  ++graph_.context().counters().segments;
  return blocks;
}

void SegmentReader::read_packed(std::span<Read* const> reads) const {
  std::deque<BoxSource> boxes;
  std::vector<runtime::TypedSource> sources;
  for (const Read* read : reads) {
    const VertexBox& part = read->first;
    const Vertex& file = graph_[part.vertex];
    // A software driver crashes if a mapped file is truncated, so map a file only where this read is the equivalent of
    // a plain load.
    const bool may_be_mapped = segmented_.pass.block_count() == 1 && file.file->allows_one_piece();
    sources.push_back(
        {&boxes.emplace_back(graph_, part, may_be_mapped, is_abandoned_), {file.dtype(), extents_of(part.box)}});
  }
  std::vector<runtime::BufferPtr> buffers = upload_all(graph_.context(), sources);
  std::ranges::for_each(boxes, &BoxSource::finish);
  for (std::size_t i = 0; i < reads.size(); ++i) reads[i]->second = std::move(buffers[i]);
}

void SegmentReader::read_chunked(const Vertex& file, std::span<Read* const> reads) const {
  std::vector<Box> boxes;
  for (const Read* read : reads) boxes.push_back(read->first.box);
  std::vector<runtime::BufferPtr> buffers =
      upload_boxes(graph_.context(), *as_chunked(*file.file), file.dtype(), boxes);
  for (std::size_t i = 0; i < reads.size(); ++i) reads[i]->second = std::move(buffers[i]);
}

std::vector<ReadBlock> SegmentReader::take(std::int64_t segment) {
  const std::int64_t count = segmented_.blocks_per_segment;
  std::vector<ReadBlock> blocks = next_.valid() ? wait_for(next_) : read(segment * count, count);
  if (segmented_.overlaps && segment + 1 < segmented_.segment_count())
    next_ = in_background([this, segment, count] { return read((segment + 1) * count, count); });
  return blocks;
}

void SegmentWriter::write(std::span<const ComputedBlock> segment) const {
  for (const ComputedBlock& block : segment) {
    if (segmented_.pass.block_count() == 1) {
      runtime::download(sink_, block.values);
    } else if (segmented_.pass.goals[0].tiling.is_in_order()) {
      PlainSink in_turn(sink_);
      runtime::download(in_turn, block.values);
    } else {
      BoxSink in_place(sink_, Runs(result_.shape(), result_.dtype(), block.box), is_abandoned_);
      runtime::download(in_place, block.values);
    }
  }
}

void SegmentWriter::put(std::vector<ComputedBlock> segment) {
  if (!segmented_.overlaps) return write(segment);
  if (latest_.valid()) wait_for(latest_);
  latest_ = in_background([this, blocks = std::move(segment)]() mutable { write(std::exchange(blocks, {})); });
}

void SegmentWriter::finish() {
  if (latest_.valid()) wait_for(latest_);
  if (!segmented_.pass.goals[0].tiling.is_in_order()) sink_.skip(byte_size(result_.shape(), result_.dtype()));
}

}  // namespace tenure::streaming
