#include "io/loading/pipe.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "io/files/newer_system_calls.hpp"
#include "io/formats/listing.hpp"
#include "io/formats/npy_header.hpp"
#include "runtime/memory/host_limits.hpp"

namespace tenure::io {
namespace {

constexpr std::size_t piece_bytes = std::size_t{1} << 20;

/// After a failed call. It waits if the descriptor does not block by itself.
bool may_retry(int descriptor, short event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{descriptor, event, 0};
  return ::poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

/// Copies what it reads into a file in memory.
class Spool {
 public:
  explicit Spool(const OpenFile& source) : source_(source), memory_(::memfd_create("tenure", MFD_CLOEXEC)) {
    if (!memory_.is_open()) fail_file_errno("load", source_.name);
    // A larger pipe buffer means fewer context switches between its ends. The call fails harmlessly for other kinds of
    // file.
    ::fcntl(source_.descriptor, F_SETPIPE_SZ, static_cast<int>(piece_bytes));
  }

  /// Fewer bytes than asked for only at the end.
  std::string read(std::size_t max_bytes) {
    std::string bytes(max_bytes, '\0');
    std::size_t filled_bytes = 0;
    while (filled_bytes < max_bytes) {
      const std::span room = std::as_writable_bytes(std::span(bytes)).subspan(filled_bytes);
      const ssize_t read_bytes = source_.read ? static_cast<ssize_t>(source_.read(room))
                                              : ::read(source_.descriptor, room.data(), room.size());
      if (read_bytes == 0) break;
      if (read_bytes < 0 && !may_retry(source_.descriptor, POLLIN)) fail_file_errno("load", source_.name);
      filled_bytes += static_cast<std::size_t>(std::max<ssize_t>(read_bytes, 0));
    }
    bytes.resize(filled_bytes);
    if (!write_all(memory_.get(), std::as_bytes(std::span(bytes)))) fail_file_errno("load", source_.name);
    return bytes;
  }

  /// Copies the next `size_bytes` bytes, and returns whether there were that many.
  bool pass(std::uint64_t size_bytes, const Progress& progress) {
    while (size_bytes > 0) {
      const std::size_t read_bytes = read(std::min<std::uint64_t>(piece_bytes, size_bytes)).size();
      if (read_bytes == 0) return false;
      if (progress) progress(read_bytes);
      size_bytes -= read_bytes;
    }
    return true;
  }

  std::shared_ptr<const InputFile> finish() {
    return std::make_shared<const InputFile>(std::move(memory_), source_.name);
  }

 private:
  const OpenFile& source_;
  Descriptor memory_;
};

std::shared_ptr<const InputFile> open_in_place(const OpenFile& source) {
  Descriptor copy(::fcntl(source.descriptor, F_DUPFD_CLOEXEC, 0));
  if (!copy.is_open()) fail_file_errno("load", source.name);
  auto file = std::make_shared<const InputFile>(std::move(copy), source.name);
  // As with a pipe, the next reader gets what follows.
  std::uint64_t end_bytes = file->size_bytes();
  if (file->read_text(0, npy_magic.size()) == npy_magic) {
    const Payload payload = read_npy_header(*file).payload;
    end_bytes = std::min(end_bytes, payload.start_bytes + byte_size(payload.array.shape, payload.array.dtype));
  }
  ::lseek(source.descriptor, static_cast<off_t>(end_bytes), SEEK_SET);
  return file;
}

}  // namespace

std::shared_ptr<const InputFile> receive_file(const OpenFile& source, const Progress& progress) {
  struct stat status {};
  if (!source.read && ::fstat(source.descriptor, &status) != 0) fail_file_errno("load", source.name);
  if (S_ISREG(status.st_mode) && ::lseek(source.descriptor, 0, SEEK_CUR) == 0) return open_in_place(source);

  // Use at most half of the memory, since the tensor needs as much again.
  const std::uint64_t max_bytes = runtime::host_memory_bytes() / 2;
  constexpr std::string_view too_large = "it is too large to pass through memory; give it as a file";
  Spool spool(source);
  std::string start = spool.read(npy_magic.size());
  if (start == npy_magic) {
    const ArrayHeader array = read_npy_header([&](std::size_t size_bytes) {
                                const std::string known = std::exchange(start, {});
                                return known + spool.read(size_bytes - known.size());
                              }).payload.array;
    const std::uint64_t size_bytes = byte_size(array.shape, array.dtype);
    if (size_bytes > max_bytes) fail<BadContent>("{}", too_large);
    spool.pass(size_bytes, progress);
  } else {
    check_recognized(start + spool.read(recognized_bytes));
    if (spool.pass(max_bytes, progress)) fail<BadContent>("{}", too_large);
  }
  return spool.finish();
}

bool write_all(int descriptor, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written_bytes = ::write(descriptor, bytes.data(), bytes.size());
    if (written_bytes < 0 && !may_retry(descriptor, POLLOUT)) return false;
    bytes = bytes.subspan(static_cast<std::size_t>(std::max<ssize_t>(written_bytes, 0)));
  }
  return true;
}

}  // namespace tenure::io
