#pragma once

#include <cstddef>
#include <limits>

// Numeric constants that several folders use.

namespace tenure {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;
inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

}  // namespace tenure
