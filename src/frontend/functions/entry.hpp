#pragma once

#include <string_view>
#include <vector>

#include "frontend/functions/arguments.hpp"

// The table's entries, one family a file. A new operation needs one entry, and a line in Python's type stubs.

namespace tenure::table {

using Args = const Arguments&;

struct Entry {
  /// Its name, then NumPy's other spellings, split by `|`.
  std::string_view names;
  Signature signature;
  Value (*apply)(Args);
  std::string_view description;
  Function::Unary unary = nullptr;
  Function::Binary binary = nullptr;
  /// For a function with a second order of arguments: that signature, if a call has it.
  const Signature* (*other_form)(std::span<const Value> arguments,
                                 std::span<const std::string_view> keywords) = nullptr;

  std::string_view name() const { return names.substr(0, names.find('|')); }
};

using Entries = std::vector<Entry>;

Entries creation_entries();
Entries dtype_entries();
Entries elementwise_entries();
Entries field_entries();
Entries manipulation_entries();
Entries random_entries();
Entries reduction_entries();
Entries selection_entries();
/// Functions that the standard lacks. They are found by name, but not listed.
Entries numpy_entries();

/// Null if there is none.
const Entry* find_entry(std::string_view name);
/// With every spelling.
std::vector<std::string_view> entry_names();

/// The named tuples that functions give.
namespace records {

inline const Record float_info{"FloatInfo", {"bits", "eps", "max", "min", "smallest_normal", "dtype"}};
inline const Record integer_info{"IntegerInfo", {"bits", "max", "min", "dtype"}};
inline const Record field_info{"FieldInfo",
                               {"modulus", "generator", "two_adicity", "degree", "nonresidue", "base", "extension"}};
inline const Record topk{"TopkResult", {"values", "indices"}};
inline const Record unique_all{"UniqueAllResult", {"values", "indices", "inverse_indices", "counts"}};
inline const Record unique_counts{"UniqueCountsResult", {"values", "counts"}};
inline const Record unique_inverse{"UniqueInverseResult", {"values", "inverse_indices"}};
inline constexpr std::array all = {&float_info, &integer_info,  &field_info,    &topk,
                                   &unique_all, &unique_counts, &unique_inverse};

}  // namespace records

/// An alias of `x` where `rearrange` gives a view, else a new handle.
Value rearranged(const Handle& x, const Handle::Function& rearrange);
Tensor flattened(const Tensor& x);
/// The argument `x`, flattened if `axis` is None.
Tensor along_one_axis(Args args);

}  // namespace tenure::table
