#pragma once

#include "runtime/transfer/transfer.hpp"

// The parts of transfer.cpp that copy to and from a device whose memory is opaque arrays (see device_array.hpp).

namespace tenure::runtime {

bool keeps_arrays(Context& context);
/// Whether its bytes are, or will be, in `Buffer::array`.
bool is_array(const Place& place);

/// `destination` is a whole new buffer.
void fill_array(const Place& destination, const TensorType& type, const ByteSource& source);
void copy_to_array(const Place& destination, const TensorType& type, const Place& source);
/// The same bytes in host memory: the place itself, or a copy.
Place on_host(const Place& source);

}  // namespace tenure::runtime
