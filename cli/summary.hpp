#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>

#include "tenure/tensor.hpp"

// The figures of `info --stats`.

namespace tenure::cli {

using Figure = std::variant<std::int64_t, std::uint64_t, double>;

/// "min", "max", "mean" and "std" are of the finite values, and none if there is no such value. "nan" and "inf" count
/// the others.
using Summary = std::array<std::pair<std::string_view, std::optional<Figure>>, 6>;

/// A complex number counts by its magnitude. It takes two passes.
Summary summary_of(const Tensor& x);

/// A float has six digits.
std::string figure_text(const Figure& figure);

}  // namespace tenure::cli
