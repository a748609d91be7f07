#pragma once

#include "io/files/atomic_folder.hpp"
#include "io/formats/zarr/metadata.hpp"
#include "runtime/transfer/byte_stream.hpp"

// Takes the elements of an array, and writes them as the chunks or the shards of a Zarr array, on all threads.

namespace tenure::io {

/// A file can be written once all the rows that it touches have come. Those are gathered in memory; or, if they are
/// too many or come out of order, in a scratch file.
class ChunkWriter final : public runtime::ByteSink {
 public:
  /// The array is row-major, and has a dtype and some elements. All arguments must outlive this.
  ChunkWriter(const AtomicFolder& folder, const std::string& prefix, const zarr::ArrayMetadata& array);

  void write(std::span<const std::byte> bytes) override;
  bool can_write_ahead() const override { return true; }
  void write_ahead(std::uint64_t offset_bytes, std::span<const std::byte> bytes) override;
  void skip(std::size_t size_bytes) override { received_bytes_ += size_bytes; }
  /// After the last element.
  void finish();

 private:
  /// Where the rows of that file start among the elements. One past the last file gives their size.
  std::uint64_t start_of(std::int64_t file) const;
  /// Writes the next files, up to `end`. `elements` are those from `start_bytes` on.
  void write_files(std::int64_t end, const std::byte* elements, std::uint64_t start_bytes);
  void write_file(const Shape& position, const std::byte* elements, std::uint64_t start_bytes, HostBytes& chunk,
                  Scratch& scratch) const;

  const AtomicFolder& folder_;
  const std::string& prefix_;
  const zarr::ArrayMetadata& array_;
  const Shape strides_;
  /// The chunks in a file along each axis, and the files.
  Shape chunk_counts_;
  Shape file_counts_;
  /// A slab is the files that share a run of rows. A batch is whole slabs, enough for all threads.
  std::int64_t files_in_slab_ = 1;
  std::int64_t files_in_batch_ = 1;

  std::int64_t written_files_ = 0;
  std::uint64_t received_bytes_ = 0;
  std::vector<std::byte> batch_;
  Descriptor scratch_file_;
};

}  // namespace tenure::io
