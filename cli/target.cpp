#include "target.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "output.hpp"
#include "progress_bar.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/error.hpp"

namespace tenure::cli {
namespace {

std::uint64_t bytes_of(const Tensor& tensor) { return tensor.size() * itemsize(tensor.dtype()); }

}  // namespace

Target::Target(std::string path, const OutputFlags& flags)
    : path_(std::move(path)), options_{.compress = flags.compress} {
  try {
    if (flags.shard_size) options_.shard_bytes = parse_size(*flags.shard_size);
  } catch (const ValueError& error) {
    throw ValueError(std::string("--shard-size: ") + error.what());
  }
  options_.zarr.chunks = flags.chunks;
  options_.zarr.dimensions = flags.dimensions;
  options_.zarr.version = flags.zarr_format.value_or(options_.zarr.version);
  if (path_ == "-") {
    if (flags.compress) throw FileError("cannot save 'stdout': only a .npz can be compressed");
    if (flags.shard_size || options_.zarr != ZarrOptions{})
      throw FileError("cannot save 'stdout': it takes a .npy, which has no shards and no chunks");
    if (::isatty(STDOUT_FILENO) != 0) throw FileError("cannot save 'stdout': it is a terminal; pipe or redirect it");
    return;
  }
  // First what `--force` would not cure.
  format_ = check_save(path_, options_);
  options_.overwrite = flags.force;
  struct stat status {};
  if (!flags.force && ::lstat(path_.c_str(), &status) == 0)
    throw FileError("cannot save '" + path_ + "': the file already exists; --force replaces it");
}

SaveOptions Target::options(Progress progress) const {
  SaveOptions options = options_;
  options.progress = std::move(progress);
  return options;
}

void Target::write(const Tensor& tensor) const {
  ProgressBar bar("saving", bytes_of(tensor));
  if (path_ == "-") return save(OpenFile{STDOUT_FILENO, "stdout"}, tensor, bar.callback());
  save(path_, tensor, options(bar.callback()));
}

void Target::write(const NamedTensors& tensors) const {
  std::uint64_t total_bytes = 0;
  for (const auto& [name, tensor] : tensors) total_bytes += bytes_of(tensor);
  ProgressBar bar("saving", total_bytes);
  save(path_, tensors, options(bar.callback()));
}

void Target::write(const std::vector<DeferredTensor>& members, const Archive& origin, Progress progress) const {
  SaveOptions own = options(std::move(progress));
  if (format_ == FileFormat::Zarr) {
    // The attributes of a file that is one array are that array's.
    if (!origin.is_one_array()) own.zarr.attributes = origin.attributes();
  } else if (holds_metadata()) {
    own.metadata = origin.metadata();
  }
  save_deferred(path_, members, own);
  note_lost_metadata(origin);
  const auto is_described = [](const DeferredTensor& member) {
    return !member.attributes.empty() || !member.dimensions.empty();
  };
  if (format_ != FileFormat::Zarr && std::ranges::any_of(members, is_described))
    print_note(
        "tenure: note: the attributes and the dimensions' names are left out, since only .zarr has a place for them");
}

void Target::note_lost_metadata(const Archive& origin) const {
  if (!origin.metadata().empty() && !holds_metadata())
    print_note("tenure: note: the metadata is left out, since only .safetensors and .zarr have a place for it");
}

}  // namespace tenure::cli
