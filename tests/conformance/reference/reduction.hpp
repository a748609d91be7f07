#pragma once

#include "conformance/reference/array.hpp"

namespace tenure::test::reference {

enum class Fold : std::uint8_t { Sum, Prod, Mean, Var, Std, Min, Max, ArgMin, ArgMax, All, Any };

inline constexpr std::array<Fold, 11> folds = {Fold::Sum, Fold::Prod,   Fold::Mean,   Fold::Var, Fold::Std, Fold::Min,
                                               Fold::Max, Fold::ArgMin, Fold::ArgMax, Fold::All, Fold::Any};

const char* name_of(Fold fold);
/// Whether reducing no elements is an error.
bool needs_elements(Fold fold);

/// Floating results keep the digits of a long double.
Array reduce(Fold fold, const Array& x, const Axes& axes = {}, bool keepdims = false);
Array cumulative_sum(const Array& x, std::int64_t axis, bool include_initial = false);
Array matmul(const Array& a, const Array& b);

}  // namespace tenure::test::reference
