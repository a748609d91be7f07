#pragma once

#include <memory>

#include "io/files/input_file.hpp"
#include "io/formats/hdf5/library.hpp"

namespace tenure::io::hdf5 {

/// Has the library open the file, in a way that forked processes can read at once. A file that has no name is read
/// through `mapping`, which must outlive the id. Throws BadContent.
Id open_file(const Session& h5, const InputFile& file, std::shared_ptr<void>& mapping);

}  // namespace tenure::io::hdf5
