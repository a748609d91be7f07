#pragma once

#include <memory>

#include "engine/graph/streamed.hpp"
#include "io/formats/member.hpp"
#include "tenure/io.hpp"

namespace tenure::io {

/// A member's elements, as PayloadSource gives them, but in any order and for as long as a tensor needs them.
std::shared_ptr<const graph::FileElements> streamed_payload(const Member& member, const Payload& payload,
                                                            const LoadOptions& options);

}  // namespace tenure::io
