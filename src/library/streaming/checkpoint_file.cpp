#include "library/streaming/checkpoint_file.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/environment.hpp"
#include "base/error.hpp"

namespace tenure::streaming {
namespace {

/// Calls `pread` or `pwrite` until it has moved all the bytes.
template <class Move, class Bytes>
void move_all(Move move, int descriptor, Bytes bytes, std::uint64_t offset_bytes) {
  while (!bytes.empty()) {
    const ssize_t moved = move(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset_bytes));
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) {
      fail<FileError>("cannot use the temporary file of a streamed loop: {}; TMPDIR chooses its folder",
                      std::generic_category().message(moved < 0 ? errno : EIO));
    }
    bytes = bytes.subspan(static_cast<std::size_t>(moved));
    offset_bytes += static_cast<std::uint64_t>(moved);
  }
}

}  // namespace

std::shared_ptr<CheckpointFile> CheckpointFile::create(std::size_t size_bytes) {
  const std::string folder = environment_variable("TMPDIR").value_or("/var/tmp");
  const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return nullptr;
  auto file = std::make_shared<CheckpointFile>(descriptor);
  struct statvfs space {};
  const bool has_room = ::fstatvfs(descriptor, &space) == 0 && space.f_bavail * space.f_frsize / 2 >= size_bytes;
  return has_room ? file : nullptr;
}

CheckpointFile::~CheckpointFile() { ::close(descriptor_); }

void CheckpointFile::read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  move_all(::pread, descriptor_, destination, offset_bytes);
}

void CheckpointFile::write(std::span<const std::byte> bytes) {
  write_ahead(0, bytes);
  skip(bytes.size());
}

void CheckpointFile::write_ahead(std::uint64_t offset_bytes, std::span<const std::byte> bytes) {
  move_all(::pwrite, descriptor_, bytes, written_bytes_ + offset_bytes);
}

}  // namespace tenure::streaming
