// Chooses a file's format: by its content when loading, by its extension when saving.

#include "base/format.hpp"
#include "io/atomic_file.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/npy_header.hpp"
#include "io/transfer.hpp"
#include "ops/support.hpp"
#include "tenure/io.hpp"

namespace tenure {
namespace {

/// Why a file that begins with `start` cannot be loaded.
std::string_view describe_foreign_file(std::string_view start) {
  if (start.empty()) return "the file is empty";
  if (io::npy_magic.starts_with(start)) return "the file is truncated: it ends inside its header";
  if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) {
    return "it is a zip archive, such as .npz; only .npy files are supported";
  }
  const bool is_pickle = start.size() >= 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
  if (is_pickle) return "it is a Python pickle, which is never loaded; save the array with numpy.save";
  return "it is not a .npy file: it does not begin with \\x93NUMPY";
}

io::Destination checked_destination(const std::string& path, const SaveOptions& options) {
  if (!path.ends_with(".npy")) io::fail_file("save", path, "the extension chooses the format, and must be .npy");
  return {path, options.overwrite};
}

}  // namespace

Tensor load(const std::string& path, const LoadOptions& options) {
  const io::InputFile file(path);
  const std::string start = file.read_text(0, io::npy_magic.size());
  if (start != io::npy_magic) file.reject(describe_foreign_file(start));
  return io::read_npy(file, options.device);
}

void save(const std::string& path, const Tensor& tensor, const SaveOptions& options) {
  io::Destination destination = checked_destination(path, options);
  if (!io::npy_can_name(tensor.dtype())) {
    io::fail_file("save", path,
                  formatted(".npy has no name for {}; convert it with astype, to float32 for example",
                            dtype_name(tensor.dtype())));
  }
  if (ops::context_of(tensor).is_stand_in()) {
    runtime::MemorySink unused(nullptr);
    return io::write_tensor(tensor, unused);
  }
  if (runtime::Context::is_rehearsing()) return;
  io::AtomicFile file(std::move(destination));
  io::write_npy(tensor, file);
  file.commit();
}

void check_save(const std::string& path, const SaveOptions& options) { checked_destination(path, options); }

}  // namespace tenure
