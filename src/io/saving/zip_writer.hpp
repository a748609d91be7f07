#pragma once

#include "io/files/atomic_file.hpp"
#include "io/formats/member.hpp"

namespace tenure::io {

/// Writes a zip archive, one member after another. The same members give the same bytes, at any time and with any
/// number of threads.
class ZipWriter final : public runtime::ByteSink {
 public:
  /// A stored member's bytes start on a multiple of this.
  static constexpr std::size_t alignment_bytes = 64;

  /// `file` is empty, and must outlive this.
  ZipWriter(AtomicFile& file, bool compress) : file_(file), compress_(compress) {}

  /// Then `write` takes exactly that many bytes.
  void begin(std::string name, std::uint64_t size_bytes);
  void write(std::span<const std::byte> bytes) override;
  void end();
  /// Writes the directory.
  void finish();

 private:
  std::string local_header(const ZipEntry& entry) const;
  void append(std::string_view bytes);
  void deflate_pending();

  AtomicFile& file_;
  const bool compress_;
  std::vector<ZipEntry> entries_;
  std::uint64_t offset_bytes_ = 0;
  /// Gathered so that every thread has something to compress.
  std::vector<std::byte> pending_;
};

}  // namespace tenure::io
