#include "library/streaming/file_runs.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/threads/waiting.hpp"

namespace tenure::streaming {
namespace {

/// A system call takes about as long as copying this many bytes.
constexpr std::size_t call_bytes = 1024;
constexpr std::size_t write_call_bytes = 4096;
constexpr std::size_t scratch_bytes = std::size_t{256} << 10;

}  // namespace

Runs::Runs(const Shape& shape, DType dtype, const Box& box) : run_bytes_(itemsize(dtype)) {
  const auto element_bytes = static_cast<std::int64_t>(itemsize(dtype));
  const ir::Layout layout = restricted(ir::packed_layout(shape), box);
  start_bytes_ = static_cast<std::uint64_t>(layout.offset * element_bytes);
  for (std::size_t axis = box.size(); axis-- > 0;) {
    const std::int64_t extent = box[axis].extent;
    const std::int64_t stride_bytes = layout.stride(axis) * element_bytes;
    if (extent == 1) continue;
    if (extents_.empty() && static_cast<std::size_t>(stride_bytes) == run_bytes_) {
      run_bytes_ *= static_cast<std::size_t>(extent);
    } else if (!extents_.empty() && stride_bytes == strides_bytes_.back() * extents_.back()) {
      extents_[extents_.size() - 1] *= extent;
    } else {
      extents_.push_back(extent);
      strides_bytes_.push_back(stride_bytes);
    }
  }
}

Runs::Series Runs::series_at(std::uint64_t own_offset_bytes, std::size_t max_bytes) const {
  const std::size_t skipped_bytes = own_offset_bytes % run_bytes_;
  const auto run = static_cast<std::int64_t>(own_offset_bytes / run_bytes_);
  Series series{start_bytes_ + skipped_bytes, std::min(run_bytes_ - skipped_bytes, max_bytes)};
  std::int64_t rest = run;
  for (std::size_t axis = 0; axis < extents_.size(); rest /= extents_[axis++])
    series.offset_bytes += static_cast<std::uint64_t>(rest % extents_[axis] * strides_bytes_[axis]);
  if (series.run_bytes == run_bytes_ && !extents_.empty())
    series.count = std::min(max_bytes / run_bytes_, static_cast<std::size_t>(extents_[0] - run % extents_[0]));
  return series;
}

bool Runs::is_dense() const { return stride_bytes() - run_bytes_ < call_bytes; }

double Runs::read_bytes() const {
  return static_cast<double>(element_count(extents_)) * static_cast<double>(is_dense() ? stride_bytes() : run_bytes_);
}

double Runs::effort_bytes() const {
  const std::int64_t calls = element_count(extents_) / (is_dense() && !extents_.empty() ? extents_[0] : 1);
  return read_bytes() + static_cast<double>(calls) * call_bytes;
}

double Runs::write_effort_bytes() const {
  return static_cast<double>(element_count(extents_)) * static_cast<double>(run_bytes_ + write_call_bytes);
}

BoxSource::BoxSource(const JobGraph& graph, const VertexBox& part, bool may_be_mapped,
                     const std::atomic<bool>& is_abandoned)
    : file_(*graph[part.vertex].file),
      runs_(graph[part.vertex].shape(), graph[part.vertex].dtype(), part.box),
      may_be_mapped_(may_be_mapped),
      counters_(graph.context().counters()),
      is_abandoned_(is_abandoned) {}

void BoxSource::read_file(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  file_.read_at(offset_bytes, destination);
  was_read_ = true;
  counters_.file_read_bytes += static_cast<std::int64_t>(destination.size());
}

void BoxSource::read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  const std::size_t stride_bytes = runs_.stride_bytes();
  std::vector<std::byte> scratch;
  for (std::size_t done_bytes = 0; done_bytes < destination.size() && !is_abandoned_;) {
    const Runs::Series series = runs_.series_at(offset_bytes + done_bytes, destination.size() - done_bytes);
    const std::size_t count = runs_.is_dense() ? std::min(series.count, scratch_bytes / stride_bytes) : 1;
    if (count <= 1) {
      read_file(series.offset_bytes, destination.subspan(done_bytes, series.run_bytes));
      done_bytes += series.run_bytes;
      continue;
    }
    scratch.resize((count - 1) * stride_bytes + series.run_bytes);
    read_file(series.offset_bytes, scratch);
    for (std::size_t run = 0; run < count; ++run, done_bytes += series.run_bytes)
      std::memcpy(&destination[done_bytes], &scratch[run * stride_bytes], series.run_bytes);
  }
}

std::optional<runtime::FilePlace> BoxSource::file_place() const {
  const std::optional<runtime::FilePlace> place = file_.file_place();
  const std::optional<std::uint64_t> offset_bytes = runs_.only_offset_bytes();
  if (!may_be_mapped_ || !place || !offset_bytes) return std::nullopt;
  return runtime::FilePlace{place->descriptor, place->offset_bytes + *offset_bytes};
}

void BoxSource::finish() const {
  if (!was_read_) counters_.file_read_bytes += static_cast<std::int64_t>(runs_.read_bytes());
}

void BoxSink::write(std::span<const std::byte> bytes) {
  while (!bytes.empty() && !is_abandoned_) {
    runtime::poll();
    const Runs::Series series = runs_.series_at(written_bytes_, bytes.size());
    whole_.write_ahead(series.offset_bytes, bytes.first(series.run_bytes));
    bytes = bytes.subspan(series.run_bytes);
    written_bytes_ += series.run_bytes;
  }
}

}  // namespace tenure::streaming
