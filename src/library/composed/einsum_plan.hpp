#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "tenure/shape.hpp"

// From the subscripts of `einsum` and its operands' shapes to labelled axes, and to an order of contraction.

namespace tenure::ops {

/// A letter's code, or below `max_rank` one of the axes that "..." stands for.
using Label = std::size_t;
inline constexpr std::size_t label_count = 128;
using Labels = std::vector<Label>;
using LabelSet = std::bitset<label_count>;

LabelSet set_of(const Labels& labels);

struct Subscripts {
  /// Throws ValueError if the text is malformed, or does not match the shapes.
  Subscripts(std::string_view text, const std::vector<Shape>& shapes);

  std::vector<Labels> inputs;
  Labels output;
  /// By label. An operand's own extent may also be 1.
  std::array<std::int64_t, label_count> extents{};
};

/// See `einsum_path`.
std::vector<std::pair<std::int64_t, std::int64_t>> contraction_order(const Subscripts& subscripts);

}  // namespace tenure::ops
