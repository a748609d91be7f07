#pragma once

#include <string_view>

namespace tenure {

/// The name of the device that jobs are rehearsed on.
inline constexpr std::string_view stand_in_kind = "rehearsal";

}  // namespace tenure
