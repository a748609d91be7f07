#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace tenure::ir {

/// A launch of a kernel that a user wrote: all of it but the addresses and the run-time numbers.
struct UserCall {
  /// How to make one argument.
  struct Word {
    enum class Kind : std::uint8_t {
      Number,
      /// The address of an input of the node, plus `value` bytes.
      Input,
      /// The number of an input that is a Scalar.
      Scalar,
      /// The address of a result.
      Result,
    };

    Kind kind = Kind::Number;
    std::int64_t value = 0;
    /// Among the inputs, or among the results.
    std::size_t position = 0;
  };

  struct Result {
    DType dtype = float32;
    Shape shape = {};
    /// The input whose elements it starts with. Without one they are unspecified.
    std::optional<std::size_t> start = std::nullopt;
  };

  /// Not lowered yet.
  std::shared_ptr<const Kernel> kernel;
  /// Stands for the kernel.
  Hash content;
  /// For people.
  std::string description;
  std::int64_t group_count = 1;
  std::vector<Word> words = {};
  std::vector<Result> results = {};

  /// Whether a launch reads this input as a number, and not from memory.
  bool takes_number(std::size_t input) const;
  /// Equal for calls that are.
  Hash key() const;
};

}  // namespace tenure::ir
