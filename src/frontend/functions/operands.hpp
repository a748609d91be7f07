#pragma once

#include <span>
#include <vector>

#include "tenure/detail/automatic.hpp"
#include "tenure/detail/function_table.hpp"

namespace tenure::functions {

/// The arrays among the values of a call, in their order. It refers to the values.
struct Operands {
  explicit Operands(std::span<const Value> values) {
    if (detail::has_automatic_arrays()) add(values);
  }

  /// Runs `call`, as a placed call if an operand is automatic.
  template <class Call>
  void place(detail::CallKind kind, const Call& call) const {
    has_automatic ? detail::run_placed(handles, kind, std::cref(call)) : call();
  }

  std::vector<const Handle*> handles;
  bool has_automatic = false;

 private:
  void add(std::span<const Value> values) {
    for (const Value& value : values) {
      if (const auto* sequence = value.get<Sequence>()) add(sequence->items());
      if (const auto* handle = value.get<Handle>()) {
        handles.push_back(handle);
        has_automatic = has_automatic || handle->is_automatic();
      }
    }
  }
};

}  // namespace tenure::functions
