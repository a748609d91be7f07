#include "runtime/transfer/mapped_copy.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/format.hpp"
#include "runtime/memory/file_mapping.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/trace.hpp"

namespace tenure::runtime {
namespace {

/// Below this, mapping and importing cost more than the copy that they save.
constexpr std::size_t min_mapped_bytes = std::size_t{1} << 20;
/// An import pins its pages, and cannot be interrupted.
constexpr std::size_t max_piece_bytes = std::size_t{128} << 20;

bool holds(const FilePlace& file, std::size_t size_bytes) {
  struct stat status {};
  return ::fstat(file.descriptor, &status) == 0 &&
         static_cast<std::uint64_t>(status.st_size) >= file.offset_bytes + size_bytes;
}

}  // namespace

bool MappedCopier::copy(const BufferRange& range, const FilePlace& file) {
  const std::size_t piece_bytes = std::min(max_piece_bytes, stream_.backend().max_import_bytes() / 2);
  if (piece_bytes == 0 || range.size_bytes < min_mapped_bytes || is_refused_) return false;
  if (direction_ == Direction::FromFile) range.buffer->wait_to_write();
  for (std::size_t offset = 0; offset < range.size_bytes; offset += piece_bytes) {
    poll();
    const BufferRange piece = range.part(offset, std::min(piece_bytes, range.size_bytes - offset));
    if (!copy_piece(piece, {file.descriptor, file.offset_bytes + offset})) return false;
  }
  // The file may have been cut short meanwhile.
  return holds(file, range.size_bytes);
}

bool MappedCopier::copy_piece(const BufferRange& piece, const FilePlace& file) {
  const bool to_file = direction_ == Direction::ToFile;
  Queue& queue = stream_.queue();
  const FileMapping mapping(file, piece.size_bytes, to_file);
  if (mapping.pages.empty() || !holds(file, piece.size_bytes)) return false;
  const std::shared_ptr<const void> imported = stream_.backend().import(mapping.pages);
  if (!imported) {
    is_refused_ = true;
    return false;
  }
  const auto describe = [&] {
    return formatted("{} {} a file's mapping", format_bytes(static_cast<double>(piece.size_bytes)),
                     to_file ? "into" : "from");
  };
  const TraceSpan span(to_file ? "copy" : "read", describe);
  // The pages must stay until the device is done with them.
  const Uninterruptible whole;
  {
    const Buffer* buffer = piece.buffer.get();
    const Submission::Buffers one(&buffer, 1);
    const std::string name = is_tracing() ? describe() : "";
    const Submission submission(stream_, to_file ? one : one.first(0), to_file ? one.first(0) : one, "copy", name);
    to_file ? queue.download(mapping.wanted, piece.address()) : queue.upload(piece.address(), mapping.wanted);
  }
  stream_.mark().wait();
  return true;
}

}  // namespace tenure::runtime
