#pragma once

#include <span>
#include <string>

#include "tenure/detail/source_lines.hpp"

namespace tenure {

inline const SourceLine* (*source_line_hook)() = nullptr;

/// The user's line that this thread is running. Null without an interpreter that tells.
inline const SourceLine* current_source_line() { return source_line_hook != nullptr ? source_line_hook() : nullptr; }

/// Each line once, in order: "job.py:3, 4; model.py:17". Null lines are left out.
std::string describe_lines(std::span<const SourceLine* const> lines);

}  // namespace tenure
