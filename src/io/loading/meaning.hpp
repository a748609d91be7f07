#pragma once

#include "io/formats/member.hpp"
#include "tenure/io.hpp"

// From the array that a file stores to the tensor that the member stands for.

namespace tenure::io {

/// The shape in which the elements are packed. Column-major ones are the row-major ones of the transpose.
Shape stored_shape(const ArrayHeader& array);

/// What `interpreted` gives, without the member's name. The dtype is none if it would throw.
MemberInfo describe(const Payload& payload, bool decode);

/// `stored` has the stored shape. Views and decoding are lazy.
Tensor interpreted(const Tensor& stored, const Payload& payload, bool decode);

}  // namespace tenure::io
