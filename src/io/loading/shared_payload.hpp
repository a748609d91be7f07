#pragma once

#include "io/formats/member.hpp"
#include "runtime/context.hpp"
#include "tenure/tensor.hpp"

// Takes a member of a file, and returns a tensor on the file's mapping, without a copy.

namespace tenure::io {

/// Throws FileError, saying why and what to do, if the file's own bytes cannot be the elements on any device.
void check_shareable(const Member& member, const Payload& payload);

/// A tensor of that shape whose memory is the file's read-only mapping.
Tensor share_payload(const Member& member, const Payload& payload, const Shape& shape, runtime::Context& context);

}  // namespace tenure::io
