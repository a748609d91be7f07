#include "io/formats/hdf5/dataset.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/chunks/chunk_grid.hpp"
#include "io/chunks/codecs.hpp"
#include "io/formats/hdf5/opening.hpp"
#include "io/formats/hdf5/types.hpp"

namespace tenure::io::hdf5 {
namespace {

using Sizes = std::array<Size, max_rank>;

/// The library's lock guards it.
std::set<const OpenedFile*>& opened_files() {
  static auto& files = *new std::set<const OpenedFile*>();
  return files;
}

/// The dataset's filters, or none if only the library can undo them.
std::optional<Codecs> codecs_of(const Session& h5, Id creation, std::size_t element_bytes) {
  using Kind = Codec::Kind;
  // The numbers are those of The HDF Group's register of filters.
  constexpr std::array<std::pair<int, Kind>, 7> kinds = {{{1, Kind::Zlib},
                                                          {2, Kind::Shuffle},
                                                          {3, Kind::Fletcher32},
                                                          {32000, Kind::Lzf},
                                                          {32001, Kind::Blosc},
                                                          {32004, Kind::Lz4Blocks},
                                                          {32015, Kind::Zstd}}};
  Codecs codecs;
  unsigned options = 0;
  // Its one option is to leave the chunks at the edge unfiltered.
  bool needs_library = h5->Pget_chunk_opts(creation, &options) < 0 || options != 0;
  for (int position = 0; position < h5.checked(h5->Pget_nfilters(creation)); ++position) {
    std::array<char, 64> name{};
    std::size_t no_values = 0;
    const int number = h5.checked(h5->Pget_filter2(creation, static_cast<unsigned>(position), nullptr, &no_values,
                                                   nullptr, name.size() - 1, name.data(), nullptr));
    const auto* known = std::ranges::find(kinds, number, [](const auto& row) { return row.first; });
    if (known != kinds.end()) {
      codecs.push_back({known->second, element_bytes});
    } else if (h5->Zfilter_avail(number) > 0) {
      needs_library = true;
    } else {
      fail<BadContent>("its filter {}, {}, is not supported; HDF5_PLUGIN_PATH may name a folder with a plugin for it",
                       number, in_quotes(name.data()));
    }
  }
  if (needs_library) return std::nullopt;
  require_libraries(codecs);
  return codecs;
}

class DatasetGrid final : public ChunkGrid {
 public:
  /// `shape` is the dataset's own. Without `codecs`, the library decodes.
  DatasetGrid(std::shared_ptr<const OpenedFile> file, std::string name, Shape shape, std::optional<Codecs> codecs)
      : file_(std::move(file)), name_(std::move(name)), shape_(std::move(shape)), codecs_(std::move(codecs)) {}

  bool read_chunk(const Shape& position, std::span<std::byte> chunk, Scratch& scratch) const override {
    Sizes start{};
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      const std::int64_t first = position[axis] * chunk_shape[axis];
      if (first >= shape_[axis]) return false;
      start.at(axis) = static_cast<Size>(first);
    }
    try {
      if (const auto stored = read_stored(start, chunk, scratch))
        decode_chunk(stored->first, stored->second, chunk, scratch);
      return true;
    } catch (const BadContent& cause) {
      fail<BadContent>("the chunk at [{}]: {}", joined(std::span(start).first(shape_.size())), cause.what());
    }
  }

  /// `fill_value` in the file's byte order.
  std::string stored_fill_value;

 private:
  /// The stored bytes and their codecs, which are decoded outside the library's lock; or none if `chunk` is filled.
  std::optional<std::pair<Codecs, Input>> read_stored(const Sizes& start, Output chunk, Scratch& scratch) const {
    const Session h5;
    const Id dataset = file_->dataset(h5, name_);
    Size size_bytes = 0;
    // The library tells a missing chunk from a damaged index only when it is asked for the elements.
    if (!codecs_ || h5->Dget_chunk_storage_size(dataset, start.data(), &size_bytes) < 0 || size_bytes == 0) {
      read_decoded(h5, dataset, start, chunk);
      return std::nullopt;
    }
    const Output stored = room_for_stored(*codecs_, size_bytes, chunk, scratch);
    std::uint32_t skipped = 0;
    h5.checked(h5->Dread_chunk(dataset, by_default, start.data(), &skipped, stored.data()));
    // A filter that did not help is left out, chunk by chunk.
    Codecs applied;
    for (std::size_t position = 0; position < codecs_->size(); ++position) {
      if ((skipped >> position & 1) == 0) applied.push_back((*codecs_)[position]);
    }
    return std::pair(std::move(applied), stored);
  }

  void read_decoded(const Session& h5, Id dataset, const Sizes& start, Output chunk) const {
    const Sizes origin{};
    Sizes whole{};
    Sizes present{};
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      whole.at(axis) = static_cast<Size>(chunk_shape[axis]);
      present.at(axis) = std::min(whole.at(axis), static_cast<Size>(shape_[axis]) - start.at(axis));
    }
    const Handle type(h5->Dget_type(dataset));
    const Handle from(h5->Dget_space(dataset));
    const Handle to(h5->Screate_simple(static_cast<int>(shape_.size()), whole.data(), nullptr));
    if (!shape_.empty()) {
      h5.checked(h5->Sselect_hyperslab(from, 0, start.data(), nullptr, present.data(), nullptr));
      h5.checked(h5->Sselect_hyperslab(to, 0, origin.data(), nullptr, present.data(), nullptr));
    }
    // The library leaves the memory alone beyond the dataset's own shape, and where that asks never to be filled.
    copy_strided(chunk.data(), {std::ssize(stored_fill_value)}, std::as_bytes(std::span(stored_fill_value)).data(), {0},
                 {std::ssize(chunk) / std::ssize(stored_fill_value)}, stored_fill_value.size());
    h5.checked(h5->Dread(dataset, type, to, from, by_default, chunk.data()));
  }

  const std::shared_ptr<const OpenedFile> file_;
  const std::string name_;
  const Shape shape_;
  const std::optional<Codecs> codecs_;
};

}  // namespace

OpenedFile::OpenedFile(const Session& h5, std::shared_ptr<const InputFile> input)
    : input_(std::move(input)), link_access_(h5->Pcreate(h5->constant("H5P_CLS_LINK_ACCESS_ID_g"))) {
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, Id, void*) { return -1; };
  h5.checked(h5->Pset_elink_cb(link_access_, refuse, nullptr));
  // The library has one cache for all the ids of a file, and would answer from it with what the file held before.
  for (const OpenedFile* other : opened_files()) {
    if (!input_->is_later_version_of(*other->input_)) continue;
    other->datasets_.clear();
    other->id_.reset();
  }
  id_.emplace(open_file(h5, *input_, mapping_));
  opened_files().insert(this);
}

OpenedFile::~OpenedFile() {
  try {
    const Session h5;
    opened_files().erase(this);
    datasets_.clear();
    id_.reset();
  } catch (const Error&) {
    // The library is loaded, so only a fork that has made Tenure unusable leads here.
  }
}

Id OpenedFile::id() const {
  if (!id_) fail<BadContent>("the file was changed in place after it was opened; load it again");
  return *id_;
}

Id OpenedFile::dataset(const Session& h5, const std::string& name) const {
  const auto known = datasets_.find(name);
  return known != datasets_.end() ? known->second : datasets_.try_emplace(name, open_object(h5, name)).first->second;
}

Payload dataset_payload(const Session& h5, const std::shared_ptr<const OpenedFile>& file, const std::string& name,
                        const Shape& shape) {
  const Handle dataset(file->open_object(h5, name));
  const Handle creation(h5->Dget_create_plist(dataset));
  const Handle stored_type(h5->Dget_type(dataset));
  const NumpyType type = type_of(h5, stored_type);
  const std::uint64_t size_bytes = stated_bytes(shape, type.size_bytes);
  Payload payload{{type.dtype.value_or(uint8), type.byte_order, false, shape}};
  if (!type.dtype) payload.array.shape.push_back(static_cast<std::int64_t>(type.size_bytes));
  check_stated_shape(payload.array.shape);
  if (size_bytes == 0) return payload;

  const Layout layout = h5.checked(h5->Pget_layout(creation));
  const std::uint64_t start_bytes =
      layout == Layout::Contiguous && h5->Dget_storage_size(dataset) > 0 ? h5->Dget_offset(dataset) : 0;
  if (start_bytes != 0) {
    const std::uint64_t file_bytes = file->input()->size_bytes();
    if (h5->Dget_storage_size(dataset) < size_bytes || start_bytes > file_bytes ||
        size_bytes > file_bytes - start_bytes)
      fail<BadContent>("the file is truncated or corrupt: the elements reach past its end");
    payload.start_bytes = start_bytes;
    return payload;
  }

  const bool is_chunked = layout == Layout::Chunked;
  const auto grid = std::make_shared<DatasetGrid>(file, name, space_of(h5, Handle(h5->Dget_space(dataset))).shape,
                                                  is_chunked ? codecs_of(h5, creation, type.size_bytes) : std::nullopt);
  constexpr std::size_t run_bytes = std::size_t{1} << 20;
  Sizes extents{};
  const int rank = is_chunked ? h5.checked(h5->Pget_chunk(creation, max_rank, extents.data())) : 0;
  grid->chunk_shape = is_chunked ? Shape(std::vector<std::int64_t>(extents.begin(), extents.begin() + rank))
                                 : run_shaped_chunk(shape, type.size_bytes, run_bytes);
  check_chunk_shape(grid->chunk_shape, shape.size(), type.size_bytes);
  if (!type.dtype) grid->chunk_shape.push_back(static_cast<std::int64_t>(type.size_bytes));
  grid->is_compressed = h5->Pget_nfilters(creation) > 0;
  grid->stored_fill_value.resize(itemsize(payload.array.dtype));
  // It fails, and leaves the zeros, if the dataset has none.
  if (type.dtype) h5->Pget_fill_value(creation, stored_type, grid->stored_fill_value.data());
  grid->fill_value = grid->stored_fill_value;
  if (type.byte_order != std::endian::native) std::ranges::reverse(grid->fill_value);
  payload.grid = grid;
  return payload;
}

}  // namespace tenure::io::hdf5
