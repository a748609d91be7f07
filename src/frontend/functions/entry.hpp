#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "frontend/functions/arguments.hpp"

// The function table: what one row holds, and the families that the rows come in. row.hpp makes a row of a C++
// function.

namespace tenure::functions {

/// Python's types of a function's parameters, and of its result.
struct Annotations {
  std::vector<std::string> parameters;
  std::string_view result;
};

struct Entry {
  /// Its name, then NumPy's other spellings, split by `|`.
  std::string_view names;
  Signature signature;
  std::function<Value(const Arguments&)> apply;
  /// It takes a call that leaves every default in place.
  Annotations (*annotations)(const Arguments& defaults);
  std::string_view description;

  /// Of a result that is a named tuple.
  const Record* record = nullptr;
  /// Then PROGRAM gives a weak number for weak numbers.
  bool is_elementwise = false;
  /// Whether it gives None, and is called for what it writes to its first argument.
  bool writes = false;
  bool is_method_only = false;
  Function::Unary unary = nullptr;
  Function::Binary binary = nullptr;
  /// For a function with a second order of arguments: the entry for that, if a call has it.
  const Entry* (*other_form)(std::span<const Value> arguments, std::span<const std::string_view> keywords) = nullptr;
  std::string_view family = {};

  std::string_view name() const { return names.substr(0, names.find('|')); }
};

using Entries = std::vector<Entry>;

Entries creation_entries();
Entries diagonal_entries();
Entries dtype_entries();
Entries elementwise_entries();
Entries field_entries();
Entries hashing_entries();
Entries joining_entries();
Entries layout_entries();
Entries linalg_entries();
Entries fft_entries();
Entries manipulation_entries();
Entries method_entries();
Entries picking_entries();
Entries product_entries();
Entries random_entries();
Entries reduction_entries();
Entries sampled_entries();
Entries selection_entries();
Entries statistics_entries();

/// Null if there is none.
const Entry* find_entry(std::string_view name);
/// With every spelling.
std::vector<std::string_view> entry_names();

}  // namespace tenure::functions
