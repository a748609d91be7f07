#pragma once

#include <string_view>

#include "compiler/schedules/fields/sponge.hpp"

namespace tenure::ops {

/// The given constants after they have been checked, or else the default ones of that width.
Poseidon2Constants constants_for(std::string_view operation, DType dtype,
                                 const std::optional<Poseidon2Constants>& given, std::int64_t default_width);

/// Hashes each row of a matrix of a prime field: see `schedules::SpongeShape`.
Tensor sponge(const Tensor& matrix, const Poseidon2Constants& constants, std::int64_t rate, std::int64_t kept);

}  // namespace tenure::ops
