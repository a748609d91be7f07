#include "io/formats/zarr/grid.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/escape.hpp"

namespace tenure::io::zarr {
namespace {

class ZarrGrid final : public ChunkGrid {
 public:
  ZarrGrid(std::shared_ptr<const Store> store, const std::string& metadata_key, ArrayMetadata array)
      : store_(std::move(store)),
        metadata_key_(metadata_key),
        prefix_(metadata_key.substr(0, metadata_key.rfind('/') + 1)),
        stamp_(store_->stamp_of(metadata_key)),
        array_(std::move(array)) {
    chunk_shape = in_order(array_.chunk_shape, array_.axes);
    if (!array_.type.dtype) chunk_shape.push_back(static_cast<std::int64_t>(array_.type.size_bytes));
    fill_value = array_.fill_value;
    is_compressed = std::ranges::any_of(array_.codecs, &Codec::compresses);
  }

  bool read_chunk(const Shape& stored_position, std::span<std::byte> chunk, Scratch& scratch) const override {
    Shape position = array_.axes;
    for (std::size_t place = 0; place < position.size(); ++place)
      position[static_cast<std::size_t>(array_.axes[place])] = stored_position[place];
    std::int64_t entry = 0;
    for (const std::int64_t axis : array_.sharding ? array_.sharding->axes : Shape()) {
      const std::int64_t count = array_.sharding->counts[static_cast<std::size_t>(axis)];
      std::int64_t& index = position[static_cast<std::size_t>(axis)];
      entry = entry * count + std::exchange(index, index / count) % count;
    }
    const std::string key = chunk_key(array_, position);
    try {
      const std::optional<StoredFile> file = store_->open(prefix_ + key);
      if (!file) return false;
      const ShardEntry place = array_.sharding ? (*index_of(key, *file, scratch))[static_cast<std::size_t>(entry)]
                                               : ShardEntry{0, file->size_bytes};
      if (place.offset_bytes == ShardEntry::no_chunk && place.size_bytes == ShardEntry::no_chunk) return false;
      read_decoded(*file, place, array_.codecs, chunk, scratch);
      return true;
    } catch (const BadContent& cause) {
      fail<BadContent>("chunk {}: {}", in_quotes(key), cause.what());
    }
  }

  void check_unchanged() const override {
    // The chunks of a store that was removed would all seem to be missing.
    if (store_->stamp_of(metadata_key_) != stamp_)
      fail<BadContent>("the store was replaced, moved or changed after it was opened; load it again");
  }

 private:
  using Index = std::shared_ptr<const std::vector<ShardEntry>>;

  static void read_decoded(const StoredFile& file, const ShardEntry& place, const Codecs& codecs, Output decoded,
                           Scratch& scratch) {
    const Output stored = room_for_stored(codecs, place.size_bytes, decoded, scratch);
    file.read_at(place.offset_bytes, stored);
    decode_chunk(codecs, stored, decoded, scratch);
  }

  Index index_of(const std::string& key, const StoredFile& file, Scratch& scratch) const {
    const std::lock_guard lock(mutex_);
    if (const auto known = indexes_.find(key); known != indexes_.end()) return known->second;
    const Sharding& sharding = array_.sharding.value();
    const auto count = static_cast<std::size_t>(element_count(sharding.counts));
    const std::uint64_t size_bytes = count * sizeof(ShardEntry) + sharding.index_codecs.size() * sizeof(std::uint32_t);
    if (size_bytes > file.size_bytes) fail<BadContent>("it is truncated: it is shorter than its index");
    std::vector<ShardEntry> index(count);
    read_decoded(file, {sharding.is_index_first ? 0 : file.size_bytes - size_bytes, size_bytes}, sharding.index_codecs,
                 std::as_writable_bytes(std::span(index)), scratch);
    constexpr std::size_t max_kept_bytes = std::size_t{8} << 20;
    constexpr std::size_t overhead_bytes = 256;
    if (indexes_.size() * (size_bytes + overhead_bytes) > max_kept_bytes) indexes_.clear();
    return indexes_[key] = std::make_shared<const std::vector<ShardEntry>>(std::move(index));
  }

  const std::shared_ptr<const Store> store_;
  const std::string metadata_key_;
  const std::string prefix_;
  const std::string stamp_;
  const ArrayMetadata array_;
  mutable std::mutex mutex_;
  /// Of the shards that were read last.
  mutable std::map<std::string, Index> indexes_;
};

}  // namespace

std::string chunk_key(const ArrayMetadata& array, const Shape& position) {
  if (position.empty()) return array.key_start.empty() ? "0" : array.key_start;
  return (array.key_start.empty() ? "" : array.key_start + array.separator) + joined(position, array.separator);
}

std::shared_ptr<const ChunkGrid> grid_of(std::shared_ptr<const Store> store, const std::string& metadata_key,
                                         ArrayMetadata array) {
  return std::make_shared<const ZarrGrid>(std::move(store), metadata_key, std::move(array));
}

Shape in_order(const Shape& values, const Shape& axes) {
  Shape ordered;
  for (const std::int64_t axis : axes) ordered.push_back(values[static_cast<std::size_t>(axis)]);
  return ordered;
}

}  // namespace tenure::io::zarr
