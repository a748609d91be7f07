#pragma once

#include "frontend/program/value.hpp"

namespace tenure::program {

/// The elementwise functions on real weak numbers. Integers are exact, and past 127 bits an OverflowError. Division by
/// zero, NaN and `~` of a bool follow the rules for tensors.
namespace host {

Number add(const Number& a, const Number& b);
Number subtract(const Number& a, const Number& b);
Number multiply(const Number& a, const Number& b);
Number divide(const Number& a, const Number& b);
Number floor_divide(const Number& a, const Number& b);
Number remainder(const Number& a, const Number& b);
Number pow(const Number& a, const Number& b);
Number minimum(const Number& a, const Number& b);
Number maximum(const Number& a, const Number& b);
Number logaddexp(const Number& a, const Number& b);

Number negative(const Number& x);
Number positive(const Number& x);
Number abs(const Number& x);
Number square(const Number& x);
Number sign(const Number& x);
Number signbit(const Number& x);
Number reciprocal(const Number& x);
Number rsqrt(const Number& x);
Number isnan(const Number& x);
Number isinf(const Number& x);
Number isfinite(const Number& x);

Number equal(const Number& a, const Number& b);
Number not_equal(const Number& a, const Number& b);
Number less(const Number& a, const Number& b);
Number less_equal(const Number& a, const Number& b);
Number greater(const Number& a, const Number& b);
Number greater_equal(const Number& a, const Number& b);

Number logical_and(const Number& a, const Number& b);
Number logical_or(const Number& a, const Number& b);
Number logical_xor(const Number& a, const Number& b);
Number logical_not(const Number& x);

Number bitwise_and(const Number& a, const Number& b);
Number bitwise_or(const Number& a, const Number& b);
Number bitwise_xor(const Number& a, const Number& b);
Number bitwise_invert(const Number& x);
Number left_shift(const Number& a, const Number& b);
Number right_shift(const Number& a, const Number& b);

/// `chosen`, promoted together with `other`.
Number promoted(const Number& chosen, const Number& other);

}  // namespace host
}  // namespace tenure::program
