#pragma once

#include <map>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "source.hpp"
#include "tenure/program.hpp"

namespace tenure::cli {

/// The program of `eval`, with its inputs sorted into files and numbers.
struct BoundProgram {
  Program code;
  std::vector<Input> files;
  std::map<std::string, Scalar> numbers;

  ProgramOptions options(const Device& device) const { return {.device = device, .numbers = numbers}; }
};

/// Reads the program's text if it is in a file, but none of the inputs.
BoundProgram bind_program(const EvalCommand& command);

}  // namespace tenure::cli
