#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "frontend/program/diagnostic.hpp"
#include "frontend/program/functions.hpp"
#include "frontend/program/names.hpp"
#include "frontend/program/operators.hpp"
#include "frontend/program/value.hpp"

// A parsed program is a flat list of steps for a stack machine. A tree would be as deep as `a + a + a ...` is long, and
// both running and destroying it would recurse.

namespace tenure::program {
namespace step {

struct Push {
  Value value;
};

struct Load {
  std::string name;
};

/// Pops a value into a variable.
struct Store {
  std::string name;
};

/// Pops an index, a tensor and the value to assign, which lies below the two or above them.
struct StoreItem {
  bool is_value_on_top;
};

/// Pushes the top `count` values again.
struct Duplicate {
  std::size_t count = 1;
};

/// Replaces a tuple, list or tensor by its `count` entries, the first on top.
struct Unpack {
  std::size_t count;
};

/// The values on top of the stack that a step consumes: for each, whether a `*` spreads it.
using Items = std::vector<bool>;

struct Build {
  Sequence::Kind kind;
  Items items;
};

struct Call {
  const Function* function;
  Items items;
  /// The names of the last items.
  std::vector<std::string> keywords;
};

struct Apply {
  const Operator* op;
};

/// `a += b`: writes into a tensor, and makes a new value of anything else.
struct ApplyInPlace {
  const Operator* op;
};

struct Not {};

struct ReadAttribute {
  std::string name;
};

/// Pops the step, the stop and the start.
struct BuildSlice {};

struct Subscript {};

// Jumps go forward only, so every program ends. They are relative, so the parser can move finished code.

struct Jump {
  std::size_t skipped_steps = 0;
};

/// Pops a condition.
struct JumpUnless {
  std::size_t skipped_steps = 0;
};

/// `and` and `or`: keeps the value on top and jumps if its truth is `decisive`, else pops it.
struct ShortCircuit {
  bool decisive;
  std::size_t skipped_steps = 0;
};

/// The first comparison of `a < b < c`: leaves `b` if it holds, else leaves its result and jumps.
struct ChainLink {
  const Operator* op;
  std::size_t skipped_steps = 0;
};

}  // namespace step

struct Step {
  using Action =
      std::variant<step::Push, step::Load, step::Store, step::StoreItem, step::Duplicate, step::Unpack, step::Build,
                   step::Call, step::Apply, step::ApplyInPlace, step::Not, step::ReadAttribute, step::BuildSlice,
                   step::Subscript, step::Jump, step::JumpUnless, step::ShortCircuit, step::ChainLink>;

  Action action;
  /// Where an error of this step points.
  Span span;
};

/// Running the steps leaves the program's result as the only value on the stack.
struct Code {
  std::vector<Step> steps;
  std::set<std::string, std::less<>> used_inputs;
  /// The last expression.
  Span result_span;
  /// If that is a dict: its keys. The result is then the tuple of its values.
  std::optional<std::vector<std::string>> result_names;
};

}  // namespace tenure::program
