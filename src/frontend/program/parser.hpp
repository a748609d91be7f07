#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/program/code.hpp"

// Takes a program's text, and returns the steps for the stack machine in code.hpp.

namespace tenure::program {

/// Throws ProgramError for bad syntax, an unknown name, or a call whose arguments cannot fit its function.
Code parse(std::string_view text, const std::vector<std::string>& input_names);

}  // namespace tenure::program
