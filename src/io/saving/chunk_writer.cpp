#include "io/saving/chunk_writer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "io/formats/zarr/grid.hpp"
#include "io/loading/pipe.hpp"
#include "runtime/memory/file_mapping.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::io {
namespace {

constexpr std::int64_t max_batch_bytes = std::int64_t{256} << 20;
constexpr std::int64_t min_batch_bytes = std::int64_t{8} << 20;

}  // namespace

ChunkWriter::ChunkWriter(const AtomicFolder& folder, const std::string& prefix, const zarr::ArrayMetadata& array)
    : folder_(folder),
      prefix_(prefix),
      array_(array),
      strides_(byte_strides(array.shape, array.type.size_bytes)),
      chunk_counts_(array.sharding ? array.sharding->counts : Shape::filled(array.shape.size(), 1)) {
  auto file_bytes = static_cast<std::int64_t>(array.type.size_bytes);
  bool has_rows = false;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const std::int64_t extent = std::min(array.chunk_shape[axis] * chunk_counts_[axis], array.shape[axis]);
    file_counts_.push_back(ceil_div(array.shape[axis], extent));
    file_bytes *= extent;
    if (has_rows) files_in_slab_ *= file_counts_.back();
    has_rows = has_rows || extent > 1;
  }
  const auto slab_bytes = static_cast<std::int64_t>(start_of(files_in_slab_));
  const std::int64_t batch_bytes =
      std::clamp(2 * static_cast<std::int64_t>(runtime::thread_count()) * file_bytes, min_batch_bytes, max_batch_bytes);
  files_in_batch_ = std::max<std::int64_t>(batch_bytes / slab_bytes, 1) * files_in_slab_;
  if (slab_bytes <= max_batch_bytes) return;
  scratch_file_ = folder_.create_scratch();
  files_in_batch_ = ceil_div(batch_bytes, file_bytes);
}

std::uint64_t ChunkWriter::start_of(std::int64_t file) const {
  if (file >= element_count(file_counts_))
    return static_cast<std::uint64_t>(element_count(array_.shape)) * array_.type.size_bytes;
  const Shape position = index_at(file / files_in_slab_ * files_in_slab_, file_counts_);
  std::int64_t start_bytes = 0;
  for (std::size_t axis = 0; axis < position.size(); ++axis)
    start_bytes += position[axis] * chunk_counts_[axis] * array_.chunk_shape[axis] * strides_[axis];
  return static_cast<std::uint64_t>(start_bytes);
}

void ChunkWriter::write(std::span<const std::byte> bytes) {
  if (scratch_file_.is_open()) {
    write_ahead(0, bytes);
    return skip(bytes.size());
  }
  while (!bytes.empty()) {
    const std::int64_t end = std::min(written_files_ + files_in_batch_, element_count(file_counts_));
    const std::uint64_t missing_bytes = start_of(end) - received_bytes_;
    ensure(missing_bytes > 0, "an array gets no more bytes than it has");
    const auto taken = bytes.first(std::min<std::uint64_t>(bytes.size(), missing_bytes));
    batch_.reserve(batch_.size() + missing_bytes);
    batch_.insert(batch_.end(), taken.begin(), taken.end());
    bytes = bytes.subspan(taken.size());
    received_bytes_ += taken.size();
    if (taken.size() < missing_bytes) continue;
    write_files(end, batch_.data(), received_bytes_ - batch_.size());
    batch_.clear();
  }
}

void ChunkWriter::write_ahead(std::uint64_t offset_bytes, std::span<const std::byte> bytes) {
  ensure(scratch_file_.is_open() || received_bytes_ == 0, "an array is written in order, or ahead, but not both");
  if (!scratch_file_.is_open()) scratch_file_ = folder_.create_scratch();
  for (auto place = static_cast<off_t>(received_bytes_ + offset_bytes); !bytes.empty();) {
    const ssize_t taken_bytes = ::pwrite(scratch_file_.get(), bytes.data(), bytes.size(), place);
    if (taken_bytes < 0 && errno == EINTR) continue;
    if (taken_bytes < 0) folder_.fail_errno();
    bytes = bytes.subspan(static_cast<std::size_t>(taken_bytes));
    place += taken_bytes;
  }
}

void ChunkWriter::finish() {
  for (const std::int64_t count = element_count(file_counts_); written_files_ < count;) {
    // A new mapping for each batch, so that the pages of the earlier ones do not count as the process's own.
    const runtime::FileMapping mapping({scratch_file_.get(), 0}, start_of(count), false);
    if (mapping.pages.empty()) folder_.fail_errno();
    write_files(std::min(written_files_ + files_in_batch_, count), mapping.wanted.data(), 0);
  }
}

void ChunkWriter::write_files(std::int64_t end, const std::byte* elements, std::uint64_t start_bytes) {
  std::atomic<std::int64_t> next = written_files_;
  runtime::parallel_for(std::min(runtime::thread_count(), static_cast<std::size_t>(end - written_files_)),
                        [&](std::size_t /*worker*/) {
                          HostBytes chunk;
                          Scratch scratch;
                          for (std::int64_t file = next++; file < end; file = next++)
                            write_file(index_at(file, file_counts_), elements, start_bytes, chunk, scratch);
                        });
  written_files_ = end;
}

void ChunkWriter::write_file(const Shape& position, const std::byte* elements, std::uint64_t start_bytes,
                             HostBytes& chunk, Scratch& scratch) const {
  const std::size_t element_bytes = array_.type.size_bytes;
  const Shape& chunk_shape = array_.chunk_shape;
  Descriptor file = folder_.create(prefix_ + zarr::chunk_key(array_, position));
  std::uint64_t file_bytes = 0;
  const auto append = [&](Input bytes) {
    if (!write_all(file.get(), bytes)) folder_.fail_errno();
    return zarr::ShardEntry{std::exchange(file_bytes, file_bytes + bytes.size()), bytes.size()};
  };
  std::vector<zarr::ShardEntry> index(static_cast<std::size_t>(element_count(chunk_counts_)));
  for (std::size_t entry = 0; entry < index.size(); ++entry) {
    runtime::poll();
    const Shape inner = index_at(static_cast<std::int64_t>(entry), chunk_counts_);
    Shape extents;
    std::int64_t offset_bytes = -static_cast<std::int64_t>(start_bytes);
    for (std::size_t axis = 0; axis < inner.size(); ++axis) {
      const std::int64_t start = (position[axis] * chunk_counts_[axis] + inner[axis]) * chunk_shape[axis];
      extents.push_back(std::clamp<std::int64_t>(array_.shape[axis] - start, 0, chunk_shape[axis]));
      offset_bytes += start * strides_[axis];
    }
    if (element_count(extents) == 0) continue;
    const Output whole = chunk.room_for(static_cast<std::size_t>(element_count(chunk_shape)) * element_bytes);
    if (extents != chunk_shape) std::ranges::fill(whole, std::byte{0});
    copy_strided(whole.data(), byte_strides(chunk_shape, element_bytes), elements + offset_bytes, strides_, extents,
                 element_bytes);
    index[entry] = append(encode_chunk(array_.codecs, whole, scratch));
  }
  if (array_.sharding) append(encode_chunk(array_.sharding->index_codecs, std::as_bytes(std::span(index)), scratch));
  // A file system that uploads to a server reports a failure only here.
  if (!file.close()) folder_.fail_errno();
}

}  // namespace tenure::io
