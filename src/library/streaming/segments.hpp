#pragma once

#include <atomic>
#include <future>

#include "library/streaming/budget.hpp"
#include "runtime/transfer/transfer.hpp"

// Reads a pass's segments from the files to the device, and writes its results to a sink. If there is memory for it,
// both happen on background threads while the caller computes.

namespace tenure::streaming {

/// A block whose inputs have been read to the device.
struct ReadBlock {
  std::int64_t number = 0;
  Demand demand = {};
  std::map<VertexBox, runtime::BufferPtr> reads = {};
};

class SegmentReader {
 public:
  /// Both must outlive this.
  SegmentReader(const JobGraph& graph, const SegmentedPass& segmented) : graph_(graph), segmented_(segmented) {}
  SegmentReader(const SegmentReader&) = delete;
  SegmentReader& operator=(const SegmentReader&) = delete;
  ~SegmentReader() { is_abandoned_ = true; }

  /// The segments must be taken in order. Throws FileError if a file has changed.
  std::vector<ReadBlock> take(std::int64_t segment);
  /// Reads some blocks now, on this thread.
  std::vector<ReadBlock> read(std::int64_t first_block, std::int64_t count) const;

 private:
  using Read = std::pair<const VertexBox, runtime::BufferPtr>;

  void read_packed(std::span<Read* const> reads) const;
  void read_chunked(const Vertex& file, std::span<Read* const> reads) const;

  const JobGraph& graph_;
  const SegmentedPass& segmented_;
  std::atomic<bool> is_abandoned_ = false;
  /// Its destructor waits for the thread.
  std::future<std::vector<ReadBlock>> next_;
};

/// The contiguous values of one block's box of the result.
struct ComputedBlock {
  Box box;
  runtime::Place values;
};

class SegmentWriter {
 public:
  /// The pass must have one goal, which is written. All arguments must outlive this.
  SegmentWriter(const JobGraph& graph, const SegmentedPass& segmented, runtime::ByteSink& sink)
      : result_(graph[segmented.pass.goals[0].part.vertex]), segmented_(segmented), sink_(sink) {}
  SegmentWriter(const SegmentWriter&) = delete;
  SegmentWriter& operator=(const SegmentWriter&) = delete;
  ~SegmentWriter() { is_abandoned_ = true; }

  /// Waits until the previous segment is written, and starts writing this one.
  void put(std::vector<ComputedBlock> segment);
  void finish();

 private:
  void write(std::span<const ComputedBlock> segment) const;

  const Vertex& result_;
  const SegmentedPass& segmented_;
  runtime::ByteSink& sink_;
  std::atomic<bool> is_abandoned_ = false;
  std::future<void> latest_;
};

}  // namespace tenure::streaming
