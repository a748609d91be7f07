#pragma once

#include <map>

#include "io/formats/hdf5/library.hpp"
#include "io/formats/member.hpp"

// Where the elements of an HDF5 dataset are.

namespace tenure::io::hdf5 {

/// A file that the library has open. Whatever takes a session throws BadContent.
class OpenedFile {
 public:
  OpenedFile(const Session& h5, std::shared_ptr<const InputFile> input);
  OpenedFile(const OpenedFile&) = delete;
  OpenedFile& operator=(const OpenedFile&) = delete;
  ~OpenedFile();

  const std::shared_ptr<const InputFile>& input() const { return input_; }
  Id id() const;
  /// A new id of a group or a dataset, by a path that stays within the file.
  Id open_object(const Session& h5, const std::string& name) const {
    return h5->Oopen(id(), name.c_str(), link_access_);
  }
  /// It stays open, with the index of its chunks.
  Id dataset(const Session& h5, const std::string& name) const;

 private:
  const std::shared_ptr<const InputFile> input_;
  const Handle link_access_;
  std::shared_ptr<void> mapping_;
  // The library's lock guards these two. They are emptied if the file is opened again after a change.
  mutable std::optional<Handle> id_;
  mutable std::map<std::string, Handle> datasets_;
};

/// A contiguous dataset is a run of the file, and any other a grid. `shape` may be larger than the dataset's own, and
/// the rest is then its fill value. A string is its bytes, along one more axis. Throws BadContent.
Payload dataset_payload(const Session& h5, const std::shared_ptr<const OpenedFile>& file, const std::string& name,
                        const Shape& shape);

}  // namespace tenure::io::hdf5
