#include "io/formats/hdf5/global_heap.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "io/formats/little_endian.hpp"

namespace tenure::io::hdf5 {
namespace {

constexpr std::uint64_t max_heap_bytes = std::uint64_t{256} << 20;
constexpr const char* place_tag = "tenure: a place in the global heap";
constexpr std::string_view heap_name = "the heap of its attributes";

/// A conversion to an opaque type with that tag, which leaves a value as it is in the file. `H5T_cdata_t` starts with
/// the command, of which 0 asks whether the conversion applies.
int keep_as_stored(Id /*from*/, Id to, const int* command, std::size_t /*count*/, std::size_t /*stride*/,
                   std::size_t /*background_stride*/, void* /*values*/, void* /*background*/, Id /*transfer*/) {
  if (*command != 0) return 0;
  // A shared library calls this for h5py too, under its own lock. Taking a Session could then deadlock.
  const Api* h5 = &loaded_api();
  char* tag = h5->Tget_tag(to);
  const bool is_own = tag != nullptr && std::string_view(tag) == place_tag;
  h5->free_memory(tag);
  return is_own ? 0 : -1;
}

/// Little-endian.
std::uint64_t number_of(std::string_view bytes) {
  std::string wide(bytes);
  wide.resize(sizeof(std::uint64_t));
  return FieldReader(wide, heap_name).number<std::uint64_t>();
}

}  // namespace

GlobalHeap::GlobalHeap(const Session& h5, const InputFile& file, Id file_id) : file_(file) {
  const Handle creation(h5->Fget_create_plist(file_id));
  h5.checked(h5->Pget_userblock(creation, &base_bytes_));
  h5.checked(h5->Pget_sizes(creation, &address_bytes_, &length_bytes_));
}

std::vector<std::string_view> GlobalHeap::values_of(const Session& h5, Id attribute, std::size_t count) {
  // A value is stored as its length, the address of a collection of objects, and its index there.
  const std::size_t place_bytes = sizeof(std::uint32_t) + address_bytes_ + sizeof(std::uint32_t);
  const Handle place_type(h5->Tcreate(TypeClass::Opaque, place_bytes));
  h5.checked(h5->Tset_tag(place_type, place_tag));
  // It holds for all types of these two classes.
  constexpr int by_class = 1;
  [[maybe_unused]] static const int once =
      h5.checked(h5->Tregister(by_class, "tenure", Handle(h5->Tvlen_create(place_type)), place_type, keep_as_stored));
  std::string places(count * place_bytes, '\0');
  if (count > 0) h5.checked(h5->Aread(attribute, place_type, places.data()));

  std::vector<std::string_view> values;
  for (FieldReader fields(places, heap_name); !fields.is_at_end();) {
    const auto length = fields.number<std::uint32_t>();
    const std::uint64_t address = number_of(fields.bytes(address_bytes_));
    const auto index = fields.number<std::uint32_t>();
    std::string_view& value = values.emplace_back();
    if (length == 0 || address == 0) continue;
    const auto& objects = collection_at(address).objects;
    const auto found = objects.find(index);
    if (found == objects.end() || found->second.size() < length) fail<BadContent>("{} is corrupt", heap_name);
    value = found->second;
  }
  return values;
}

std::uint64_t GlobalHeap::address_in(std::string_view bytes) const {
  return bytes.size() < address_bytes_ ? 0 : number_of(bytes.substr(0, address_bytes_));
}

const GlobalHeap::Collection& GlobalHeap::collection_at(std::uint64_t address) {
  if (const auto known = collections_.find(address); known != collections_.end()) return known->second;
  // The collection and each object start with eight bytes and a length. Those, and the data, are padded to eight bytes.
  constexpr std::size_t start_bytes = 8;
  const auto padding_of = [](std::size_t size_bytes) { return (8 - size_bytes % 8) % 8; };
  const std::size_t header_bytes = start_bytes + length_bytes_ + padding_of(length_bytes_);
  const std::string header = file_.read_text(base_bytes_ + address, header_bytes);
  if (header.size() < header_bytes || !header.starts_with("GCOL")) fail<BadContent>("{} is corrupt", heap_name);
  const std::uint64_t size_bytes = number_of(header.substr(start_bytes, length_bytes_));
  if (size_bytes > max_heap_bytes - held_bytes_)
    fail<BadContent>("{} is over the limit of {} bytes", heap_name, max_heap_bytes);
  held_bytes_ += size_bytes;

  Collection& collection = collections_[address];
  collection.bytes = file_.read_text(base_bytes_ + address, size_bytes);
  FieldReader fields(collection.bytes, heap_name);
  fields.bytes(header_bytes);
  while (fields.left_bytes() >= header_bytes) {
    const std::string_view object = fields.bytes(header_bytes);
    const std::uint64_t index = number_of(object.substr(0, sizeof(std::uint16_t)));
    // The free space comes last.
    if (index == 0) break;
    const std::string_view data = fields.bytes(number_of(object.substr(start_bytes, length_bytes_)));
    collection.objects.emplace(index, data);
    fields.bytes(std::min(padding_of(data.size()), fields.left_bytes()));
  }
  return collection;
}

}  // namespace tenure::io::hdf5
