#pragma once

#include <map>

#include "io/files/input_file.hpp"
#include "io/formats/hdf5/library.hpp"

// Values of varying length, such as most strings, are objects in an HDF5 file's global heap. libhdf5 crashes or never
// returns on some damage to that, so the library only says where they are, and they are read here.

namespace tenure::io::hdf5 {

/// All functions throw BadContent.
class GlobalHeap {
 public:
  /// `file` must outlive this, and `file_id` is the library's for it.
  GlobalHeap(const Session& h5, const InputFile& file, Id file_id);

  /// The bytes of each of the `count` values of an attribute. They are valid for as long as this is.
  std::vector<std::string_view> values_of(const Session& h5, Id attribute, std::size_t count);
  /// The address that some bytes start with, as a reference to an object does; or 0 if they are too few.
  std::uint64_t address_in(std::string_view bytes) const;

 private:
  struct Collection {
    std::string bytes;
    std::map<std::uint64_t, std::string_view> objects;
  };

  const Collection& collection_at(std::uint64_t address);

  const InputFile& file_;
  /// Addresses count from the end of the user's block.
  Size base_bytes_ = 0;
  /// The sizes of an address and of a length.
  std::size_t address_bytes_ = 0;
  std::size_t length_bytes_ = 0;
  std::uint64_t held_bytes_ = 0;
  std::map<std::uint64_t, Collection> collections_;
};

}  // namespace tenure::io::hdf5
