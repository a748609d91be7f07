#pragma once

#include <utility>

#include "base/format.hpp"
#include "tenure/error.hpp"

// Throwing errors with formatted messages, and checking invariants.

namespace tenure {

/// Throws an error of type `E`. A message gives the operation, the rule and the values.
template <class E, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw E(formatted(pattern, std::forward<Args>(arguments)...));
}

/// Reports a bug in Tenure.
[[noreturn]] inline void broken(std::string_view invariant) { fail<InternalError>("internal error: {}", invariant); }

inline void ensure(bool condition, std::string_view invariant) {
  if (!condition) broken(invariant);
}

}  // namespace tenure
