#pragma once

#include <atomic>

#include "library/streaming/job_graph.hpp"
#include "runtime/transfer/byte_stream.hpp"

// Reads and writes boxes of a tensor that is stored contiguously in a file, and estimates what that costs.

namespace tenure::streaming {

/// Where a box lies in the file, as runs of consecutive bytes.
class Runs {
 public:
  Runs(const Shape& shape, DType dtype, const Box& box);

  /// `count` runs of equal length, `stride_bytes()` apart.
  struct Series {
    std::uint64_t offset_bytes = 0;
    std::size_t run_bytes = 0;
    std::size_t count = 1;
  };

  /// The longest series of at most `max_bytes` that starts at `own_offset_bytes`, an offset into the packed box.
  Series series_at(std::uint64_t own_offset_bytes, std::size_t max_bytes) const;
  std::size_t stride_bytes() const { return strides_bytes_.empty() ? run_bytes_ : strides_bytes_[0]; }
  /// Whether the gaps between runs are so short that reading through them is cheaper than one system call per run.
  bool is_dense() const;
  /// The box's offset, if it is a single run.
  std::optional<std::uint64_t> only_offset_bytes() const {
    return extents_.empty() ? std::optional(start_bytes_) : std::nullopt;
  }
  /// The bytes read from the file for this box, including the gaps if it is dense.
  double read_bytes() const;
  /// The cost of reading the box: `read_bytes`, plus the bytes that could be copied in the time that its system calls
  /// take.
  double effort_bytes() const;
  /// The cost of writing the box, in the same unit. Writing takes one system call per run.
  double write_effort_bytes() const;

 private:
  std::uint64_t start_bytes_ = 0;
  std::size_t run_bytes_ = 0;
  /// The extents and strides of the axes that enumerate the runs, innermost first.
  Shape extents_;
  Shape strides_bytes_;
};

/// Reads a box of a File vertex as contiguous bytes.
class BoxSource final : public runtime::ByteSource {
 public:
  /// `graph` and `is_abandoned` must outlive this. Once `is_abandoned` is set, a read may return early.
  BoxSource(const JobGraph& graph, const VertexBox& part, bool may_be_mapped, const std::atomic<bool>& is_abandoned);

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override;
  bool is_sequential() const override { return file_.is_sequential(); }
  std::optional<runtime::FilePlace> file_place() const override;
  /// Updates the read counter if the device copied the bytes from a file mapping, which bypasses `read_at`.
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

/// Takes the contiguous bytes of a box, and scatters them to their places in a tensor that starts at the current
/// position of `whole`.
class BoxSink final : public runtime::ByteSink {
 public:
  /// Once `is_abandoned` is set, a write may return early.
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
