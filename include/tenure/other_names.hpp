#pragma once

#include <vector>

#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/mathematics.hpp"
#include "tenure/reduction.hpp"

// NumPy's other names for Tenure's functions.

#pragma GCC visibility push(default)
namespace tenure {

inline Tensor absolute(const Tensor& x) { return abs(x); }
inline Tensor conjugate(const Tensor& x) { return conj(x); }
inline Tensor arcsin(const Tensor& x) { return asin(x); }
inline Tensor arccos(const Tensor& x) { return acos(x); }
inline Tensor arctan(const Tensor& x) { return atan(x); }
inline Tensor arcsinh(const Tensor& x) { return asinh(x); }
inline Tensor arccosh(const Tensor& x) { return acosh(x); }
inline Tensor arctanh(const Tensor& x) { return atanh(x); }
inline Tensor invert(const Tensor& x) { return bitwise_invert(x); }
inline Tensor bitwise_not(const Tensor& x) { return bitwise_invert(x); }
inline Tensor fix(const Tensor& x) { return trunc(x); }
inline Tensor radians(const Tensor& x) { return deg2rad(x); }
inline Tensor degrees(const Tensor& x) { return rad2deg(x); }

inline Tensor true_divide(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor mod(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor power(const Operand& a, const Operand& b) { return pow(a, b); }
inline Tensor arctan2(const Operand& a, const Operand& b) { return atan2(a, b); }
inline Tensor left_shift(const Operand& a, const Operand& b) { return bitwise_left_shift(a, b); }
inline Tensor right_shift(const Operand& a, const Operand& b) { return bitwise_right_shift(a, b); }

inline Tensor around(const Tensor& x, const RoundOptions& options = {}) { return round(x, options); }
inline Tensor amin(const Tensor& x, const ReduceOptions& options = {}) { return min(x, options); }
inline Tensor amax(const Tensor& x, const ReduceOptions& options = {}) { return max(x, options); }
inline Tensor transpose(const Tensor& x) { return x.T(); }
inline Tensor transpose(const Tensor& x, const Shape& axes) { return permute_dims(x, axes); }
inline Tensor concatenate(const std::vector<Tensor>& arrays, const ConcatOptions& options = {}) {
  return concat(arrays, options);
}
inline Tensor row_stack(const std::vector<Tensor>& arrays) { return vstack(arrays); }
inline DType promote_types(DType a, DType b) { return result_type(a, b); }

}  // namespace tenure
#pragma GCC visibility pop
