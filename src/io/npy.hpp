#pragma once

#include <optional>

#include "io/atomic_file.hpp"
#include "io/file.hpp"
#include "tenure/tensor.hpp"

namespace tenure::io {

/// `file` begins with the magic string. It is checked whole before any device starts or any memory is allocated.
Tensor read_npy(const InputFile& file, const std::optional<Device>& device);

void write_npy(const Tensor& tensor, AtomicFile& file);

}  // namespace tenure::io
