#include "io/formats/npy.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/chunks/chunk_grid.hpp"
#include "io/formats/npy_header.hpp"

namespace tenure::io {
namespace {

/// Where the records of a structured array are.
struct Records {
  std::shared_ptr<const InputFile> file;
  std::uint64_t start_bytes = 0;
  std::int64_t count = 0;
  std::size_t record_bytes = 0;
};

/// One field, with a row for each record. A chunk is a run of records.
class FieldGrid final : public ChunkGrid {
 public:
  FieldGrid(Records records, std::size_t offset_bytes, std::size_t field_bytes, std::int64_t row_length)
      : records_(std::move(records)), offset_bytes_(offset_bytes), field_bytes_(field_bytes) {
    constexpr std::size_t run_bytes = std::size_t{256} << 10;
    chunk_shape = {static_cast<std::int64_t>(std::max<std::size_t>(run_bytes / records_.record_bytes, 1)), row_length};
  }

  bool read_chunk(const Shape& position, std::span<std::byte> chunk, Scratch& scratch) const override {
    const std::int64_t first = position[0] * chunk_shape[0];
    const auto count = static_cast<std::size_t>(std::min(chunk_shape[0], records_.count - first));
    const std::span<std::byte> run = scratch.next(count * records_.record_bytes);
    records_.file->read_at(records_.start_bytes + static_cast<std::uint64_t>(first) * records_.record_bytes, run);
    for (std::size_t record = 0; record < count; ++record)
      std::memcpy(&chunk[record * field_bytes_], &run[record * records_.record_bytes + offset_bytes_], field_bytes_);
    return true;
  }

 private:
  Records records_;
  std::size_t offset_bytes_;
  std::size_t field_bytes_;
};

Payload field_payload(const Records& records, const Foreign& whole, const RecordField& field) {
  const std::size_t rank = whole.shape.size();
  Shape shape = whole.shape;
  for (const std::int64_t extent : field.shape) shape.push_back(extent);
  const std::uint64_t size_bytes = stated_bytes(shape, field.type.size_bytes);
  const std::uint64_t field_bytes = stated_bytes(field.shape, field.type.size_bytes);

  Meaning meaning;
  if (!field.type.dtype) {
    meaning.encoding = Foreign{{FileFormat::Npy, field.type_text, false, size_bytes}, shape, field.type.cause};
    shape = whole.shape;
    shape.push_back(static_cast<std::int64_t>(field_bytes));
    check_stated_shape(shape);
  }
  Shape axes = shape;
  std::iota(axes.begin(), axes.end(), 0);
  if (whole.dtype.fortran_order) {
    std::reverse(shape.begin(), shape.begin() + rank);
    std::reverse(axes.begin(), axes.begin() + rank);
  }
  meaning.view = view_in_order(shape, axes);

  const DType dtype = field.type.dtype.value_or(uint8);
  const auto row_length = static_cast<std::int64_t>(field_bytes / itemsize(dtype));
  return {.array = {dtype, field.type.byte_order, false, {records.count, row_length}},
          .grid = size_bytes == 0
                      ? nullptr
                      : std::make_shared<const FieldGrid>(records, field.offset_bytes, field_bytes, row_length),
          .meaning = std::make_shared<const Meaning>(std::move(meaning))};
}

}  // namespace

Listing list_npy(const std::shared_ptr<const InputFile>& file) {
  const auto [payload, fields] = read_npy_header(*file);
  // More bytes may follow, as when NumPy has saved several arrays to one open file.
  const std::uint64_t present_bytes = file->size_bytes() - payload.start_bytes;
  const ArrayHeader& array = payload.array;
  const std::uint64_t needed_bytes = byte_size(array.shape, array.dtype);
  if (present_bytes < needed_bytes) {
    fail<BadContent>("the file is truncated: shape {} of {} needs {} bytes of data, but it has {}",
                     to_string(array.shape), dtype_name(array.dtype), needed_bytes, present_bytes);
  }
  if (fields.empty()) return {.members = {{"", file, payload}}, .is_one_array = true};

  const auto& whole = std::get<Foreign>(payload.meaning->encoding);
  const std::int64_t count = element_count(whole.shape);
  const Records records{file, payload.start_bytes, count, needed_bytes / std::max<std::uint64_t>(count, 1)};
  Listing listing;
  std::set<std::string_view> names;
  for (const RecordField& field : fields) {
    if (!names.insert(field.name).second) fail<BadContent>("it has the duplicate key {}", in_quotes(field.name));
    listing.members.push_back({field.name, file, field_payload(records, whole, field)});
  }
  return listing;
}

}  // namespace tenure::io
