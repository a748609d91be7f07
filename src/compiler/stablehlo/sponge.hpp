#pragma once

#include "compiler/schedules/fields/sponge.hpp"
#include "compiler/stablehlo/builder.hpp"

namespace tenure::stablehlo {

/// The composite as loops over its rounds, whose ops take all elements of all states at once. The composite's own
/// kernel has ops for each element of a state, and a plugin takes seconds to compile those for each level of a tree.
Value emit_sponge(Builder& builder, const schedules::Sponge& sponge, const Value& rows, const Value& round_constants);

}  // namespace tenure::stablehlo
