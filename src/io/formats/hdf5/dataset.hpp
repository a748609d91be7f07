#pragma once

#include "io/formats/hdf5/library.hpp"
#include "io/formats/member.hpp"

// Where the elements of an HDF5 dataset are.

namespace tenure::io::hdf5 {

/// A file that the library has open.
struct OpenedFile {
  /// Throws BadContent.
  OpenedFile(const Session& h5, std::shared_ptr<const InputFile> opened);

  /// A group or a dataset, by a path that stays within the file.
  Id open_object(const Session& h5, const std::string& name) const { return h5->Oopen(id, name.c_str(), link_access); }

  const std::shared_ptr<const InputFile> input;
  const Handle link_access;
  const Handle id;
};

/// A contiguous dataset is a run of the file, and any other a grid. `shape` may be larger than the dataset's own, and
/// the rest is then its fill value. A string is its bytes, along one more axis. Throws BadContent.
Payload dataset_payload(const Session& h5, const std::shared_ptr<const OpenedFile>& file, const std::string& name,
                        const Shape& shape);

}  // namespace tenure::io::hdf5
