#pragma once

#include <atomic>

#include "runtime/memory/buffer.hpp"
#include "runtime/transfer/byte_stream.hpp"

namespace tenure::runtime {

/// Copies directly between device memory and a file's mapped pages, in one direction, if the driver can import host
/// pages. Thread-safe.
class MappedCopier {
 public:
  enum class Direction : std::uint8_t { FromFile, ToFile };

  MappedCopier(Stream& stream, Direction direction) : stream_(stream), direction_(direction) {}

  /// Returns whether all the bytes were copied. If not, the caller copies them another way, which also reports any
  /// problem with the file.
  bool copy(const BufferRange& range, const FilePlace& file);

 private:
  bool copy_piece(const BufferRange& piece, const FilePlace& file);

  Stream& stream_;
  const Direction direction_;
  /// A driver that has refused once is not asked again.
  std::atomic<bool> is_refused_ = false;
};

}  // namespace tenure::runtime
