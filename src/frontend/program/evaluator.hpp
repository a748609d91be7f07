#pragma once

#include "frontend/program/code.hpp"
#include "tenure/program.hpp"

// Takes a parsed program and its inputs, and returns its result.

namespace tenure::program {

/// Runs the steps. No variable outlives the call, so the engine sees the result as the only value that is still needed.
Value evaluate(const Code& code, Program::Inputs inputs, const ProgramOptions& options);

/// Call it in a catch block. An error that the program is to blame for is thrown again as a ProgramError at `span`;
/// one of a device or a file passes unchanged.
[[noreturn]] void rethrow_at(Span span);

}  // namespace tenure::program
