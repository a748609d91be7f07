#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/kernel.hpp"

// What a Call node of the graph holds: a user's traced kernel, and how to build its arguments and results.

namespace tenure::ir {

/// A launch of a kernel that a user wrote, without the addresses and scalar values, which are known only at run time.
struct UserCall {
  /// How to make one argument.
  struct Word {
    enum class Kind : std::uint8_t {
      Number,
      /// The address of an input of the node, plus `value` bytes.
      Input,
      /// The value of an input that is a Scalar node.
      Scalar,
      /// The address of a result.
      Result,
    };

    Kind kind = Kind::Number;
    std::int64_t value = 0;
    /// The index of the input or the result.
    std::size_t position = 0;
  };

  struct Result {
    DType dtype = float32;
    Shape shape = {};
    /// The input that provides the result's initial elements. Without one they are unspecified.
    std::optional<std::size_t> start = std::nullopt;
  };

  /// The kernel as traced, before lowering.
  std::shared_ptr<const Kernel> kernel;
  /// The hash that identifies `kernel`.
  Hash content;
  /// A human-readable description.
  std::string description;
  std::int64_t group_count = 1;
  std::vector<Word> words = {};
  std::vector<Result> results = {};

  /// Whether a launch takes this input by value, instead of reading it from memory.
  bool takes_number(std::size_t input) const;
  /// A cache key: equal calls have equal keys.
  Hash key() const;
};

}  // namespace tenure::ir
