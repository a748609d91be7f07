#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenure/file_format.hpp"
#include "tenure/tensor.hpp"

// A path is a string, to which `std::filesystem::path` converts: <filesystem> would slow every user's build. A file
// that cannot be read or written, or is damaged, is a FileError.

#pragma GCC visibility push(default)
namespace tenure {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;
/// Called with the size of each piece of tensor data that has been read or written. Several threads may call it at
/// once, and it must not use tensors. An exception from it ends the transfer.
using Progress = std::function<void(std::uint64_t more_bytes)>;

/// A file that the caller has opened, and still owns. It may be a pipe.
struct OpenFile {
  int descriptor = -1;
  /// For messages.
  std::string name = {};
  /// If set, a file is read through this instead. It gives how many bytes it has filled, which is 0 only at the end.
  std::function<std::size_t(std::span<std::byte> bytes)> read = nullptr;
};

enum class LoadMode : std::uint8_t {
  /// Once a tensor is read, changes to the file do not matter.
  Copy,
  /// The file's read-only mapping is the tensor's memory. The file must not be changed in place while that is in use.
  Shared,
  /// The file is read in pieces whenever a result needs it, so it may be larger than memory. It is an error if the file
  /// has been changed in place by then.
  Stream,
  /// The same, but a result that fits is computed in one piece where that is quicker, as when it reads at most 256 MiB.
  /// Its sums then round as they do in memory.
  StreamIfLarge,
};

struct LoadOptions {
  /// By default the default device.
  std::optional<Device> device = std::nullopt;
  LoadMode mode = LoadMode::Copy;
  /// A streamed tensor keeps it, and calls it in every pass.
  Progress progress = nullptr;
  /// Whether an uncompressed `.npz` member that is streamed is first read in full, just to verify its checksum. Without
  /// this, the checksum is verified whenever Tenure has read all of a member from the file.
  bool verify = false;
  /// False gives what is stored: values without CF's fill value, scale and offset applied, and as `uint8` the bytes of
  /// quantised weights and of a foreign dtype.
  bool decode = true;
};

/// What a file's headers say of one tensor.
struct MemberInfo {
  std::string name;
  /// Tenure's name of the dtype, else the file's. Empty if it is not known.
  std::string dtype_name = {};
  /// None if the member cannot be loaded. `problem` then says why.
  std::optional<DType> dtype = std::nullopt;
  std::optional<Shape> shape = std::nullopt;
  /// What reading it puts on a device. Weights that are quantised, and values that are packed, stay so.
  std::uint64_t size_bytes = 0;
  bool is_compressed = false;
  std::string problem = {};
  /// Set if the member can be read only as bytes, with `decode` off.
  std::optional<ForeignDType> foreign = std::nullopt;
  /// How the values are stored if they are decoded, such as "Q4_K" or "int16"; otherwise empty.
  std::string stored_as = {};
  /// Empty unless the member is stored in chunks.
  Shape chunks = {};
  /// A name for each axis, or none at all.
  std::vector<std::string> dimensions = {};
  Attributes attributes = {};
  /// An earlier member that is the same tensor, as tied weights are.
  std::optional<std::string> same_as = std::nullopt;
};

/// A tensor that is made only when its turn to be written comes.
struct DeferredTensor {
  std::string name;
  DType dtype = float64;
  Shape shape = {};
  std::function<Tensor()> make = nullptr;
  /// If set, this replaces `dtype`, and `make` gives the member's bytes as `uint8`, in any shape.
  std::optional<ForeignDType> foreign = std::nullopt;
  /// Only Zarr has a place for these two. Other formats leave them out.
  std::vector<std::string> dimensions = {};
  Attributes attributes = {};
};

/// An open tensor file of any format, recognised by its content. A folder is a Zarr store, or stands for the one model
/// in it. Opening reads only headers, and starts no device. Copies share the open file, and threads may share them.
class Archive {
 public:
  explicit Archive(const std::string& path);
  /// Reads one file's bytes from the descriptor's current position. From a pipe they are first read into memory.
  explicit Archive(const OpenFile& file, const Progress& progress = nullptr);

  const std::string& path() const;
  FileFormat format() const;
  /// Whether the file is one array, as a `.npy` and a Zarr array are. Its only member's name is then empty.
  bool is_one_array() const;
  /// The file's attributes as text: a string as it is, and anything else as JSON.
  const Metadata& metadata() const;
  const Attributes& attributes() const;
  /// In the file's order.
  const std::vector<std::string>& names() const;
  bool contains(std::string_view name) const;
  /// The name of the only member. If there are more or none, throws a FileError that lists them.
  const std::string& only_name() const;

  /// What `read` would give, with that value of `LoadOptions::decode`.
  MemberInfo info(std::string_view name, bool decode = true) const;
  /// Each call reads anew. It is an error if the file has been changed in place since it was opened.
  Tensor read(std::string_view name, const LoadOptions& options = {}) const;
  /// Several members through one pipeline, which is much faster for small ones.
  NamedTensors read_many(const std::vector<std::string>& names, const LoadOptions& options = {}) const;
  NamedTensors read_all(const LoadOptions& options = {}) const { return read_many(names(), options); }
  /// For `save_deferred`: the member with its dimensions and attributes, and as bytes if its dtype is foreign. Throws
  /// FileError if it cannot be read.
  DeferredTensor defer(std::string_view name, const LoadOptions& options = {}) const;

 private:
  struct State;

  std::shared_ptr<const State> state_;
};

/// Reads a file that holds one tensor.
Tensor load(const std::string& path, const LoadOptions& options = {});

/// An array that lies anywhere, and gives its parts on request.
struct SlicedArray {
  /// For messages.
  std::string name;
  DType dtype = float64;
  Shape shape = {};
  /// The parts that are cheapest to read whole. Empty if there are none.
  Shape chunks = {};
  /// Fills `elements` with a slice, in row-major order. Any thread may call it, one at a time.
  std::function<void(const Shape& starts, const Shape& extents, const Shape& steps, std::span<std::byte> elements)>
      read = nullptr;
};

/// Copies or streams such an array.
Tensor load(SlicedArray array, const LoadOptions& options = {});

struct ZarrOptions {
  /// 2 or 3.
  int version = 3;
  /// With `compress`: "zstd", "blosc", "gzip" or "lz4".
  std::string codec = "zstd";
  /// For the arrays of that rank. By default a chunk is a run of a few MiB.
  Shape chunks = {};
  /// In version 3, the part that one file holds: a whole number of chunks. By default a file is one chunk.
  Shape shards = {};
  /// The names of the axes, for the arrays of that rank.
  std::vector<std::string> dimensions = {};
  /// Of the root. They take precedence over `metadata`.
  Attributes attributes = {};

  friend bool operator==(const ZarrOptions&, const ZarrOptions&) = default;
};

struct SaveOptions {
  /// Whether a file that exists may be replaced.
  bool overwrite = true;
  /// Whether the members of a `.npz` are deflated, and the chunks of a Zarr store compressed.
  bool compress = false;
  /// Only `.safetensors` and Zarr have a place for it.
  Metadata metadata = {};
  Progress progress = nullptr;
  /// For a `.safetensors.index.json`: the most tensor data in one shard, unless one tensor has more. By default 5 GB.
  std::optional<std::uint64_t> shard_bytes = std::nullopt;
  ZarrOptions zarr = {};
};

/// Evaluates `tensor` and writes it in the format that the extension names: `.npy` or `.zarr`, or under the name
/// "arr_0", `.npz`, `.safetensors` or `.safetensors.index.json`. The path holds either the whole old file or the whole
/// new one at every moment, and the new one is on the disk when this returns.
void save(const std::string& path, const Tensor& tensor, const SaveOptions& options = {});
/// The same for an archive. The tensors may be on different devices.
void save(const std::string& path, const NamedTensors& tensors, const SaveOptions& options = {});
/// Writes a `.npy` at the descriptor's current position, neither atomically nor durably.
void save(const OpenFile& file, const Tensor& tensor, const Progress& progress = nullptr);

/// Throws the FileError that `save` would throw for this path now, so that it can be refused before any costly work.
/// Gives the format.
FileFormat check_save(const std::string& path, const SaveOptions& options = {});

/// Saves an archive that is larger than memory: each tensor is made, written and dropped in turn, in an order that the
/// format chooses. A `.npy` or a Zarr array is one member with an empty name. Throws ValueError if one has another
/// dtype or shape than was declared.
void save_deferred(const std::string& path, const std::vector<DeferredTensor>& tensors,
                   const SaveOptions& options = {});

/// For the handler of a signal that is about to end the process, where it is safe to call: removes the temporary files
/// of the saves under way, which then fail, as do all later ones.
void abandon_saves() noexcept;

}  // namespace tenure
#pragma GCC visibility pop
