#pragma once

#include <atomic>

#include "library/streaming/job_graph.hpp"
#include "runtime/transfer/byte_stream.hpp"

// A box of a packed tensor in a file, as runs of bytes.

namespace tenure::streaming {

class Runs {
 public:
  Runs(const Shape& shape, DType dtype, const Box& box);

  /// Some runs of one length that follow each other at `stride_bytes`.
  struct Series {
    std::uint64_t offset_bytes = 0;
    std::size_t run_bytes = 0;
    std::size_t count = 1;
  };

  /// The longest series that starts at an offset into the box's own bytes and has at most `max_bytes`.
  Series series_at(std::uint64_t own_offset_bytes, std::size_t max_bytes) const;
  std::size_t stride_bytes() const { return strides_bytes_.empty() ? run_bytes_ : strides_bytes_[0]; }
  /// Whether reading what lies between the runs is cheaper than a call for each.
  bool is_dense() const;
  /// Where it starts, if it is a single run.
  std::optional<std::uint64_t> only_offset_bytes() const {
    return extents_.empty() ? std::optional(start_bytes_) : std::nullopt;
  }
  /// What reading it takes from the file.
  double read_bytes() const;
  /// The same, with each call counted as the bytes that could be read meanwhile.
  double effort_bytes() const;
  /// Likewise for writing it, which takes a call for each run.
  double write_effort_bytes() const;

 private:
  std::uint64_t start_bytes_ = 0;
  std::size_t run_bytes_ = 0;
  /// The axes around a run, the innermost first.
  Shape extents_;
  Shape strides_bytes_;
};

/// A box of a File vertex, packed.
class BoxSource final : public runtime::ByteSource {
 public:
  /// The graph and the flag must outlive this. Once that is set, a read may end early.
  BoxSource(const JobGraph& graph, const VertexBox& part, bool may_be_mapped, const std::atomic<bool>& is_abandoned);

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override;
  bool is_sequential() const override { return file_.is_sequential(); }
  std::optional<runtime::FilePlace> file_place() const override;
  /// Counts the bytes if they have arrived without `read_at`.
  void finish() const;

 private:
  void read_file(std::uint64_t offset_bytes, std::span<std::byte> destination) const;

  const graph::FileElements& file_;
  const Runs runs_;
  const bool may_be_mapped_;
  runtime::Counters& counters_;
  mutable std::atomic<bool> was_read_ = false;
  const std::atomic<bool>& is_abandoned_;
};

/// Puts a packed box where it belongs in a tensor that starts at the sink's next place.
class BoxSink final : public runtime::ByteSink {
 public:
  /// Once the flag is set, a write may end early.
  BoxSink(runtime::ByteSink& whole, Runs runs, const std::atomic<bool>& is_abandoned)
      : whole_(whole), runs_(std::move(runs)), is_abandoned_(is_abandoned) {}

  void write(std::span<const std::byte> bytes) override;

 private:
  runtime::ByteSink& whole_;
  const Runs runs_;
  const std::atomic<bool>& is_abandoned_;
  std::uint64_t written_bytes_ = 0;
};

}  // namespace tenure::streaming
