#pragma once

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "compiler/ir/op.hpp"

namespace tenure::testing {

inline void require(bool condition, const char* fault) {
  if (!condition) throw DeviceError(fault);
}

/// Stands for an unspecified value. It is huge in every dtype, so that it shows in a result.
inline Bits poison(DType dtype) { return Bits{0x7e7e7e7e7e7e7e7e} >> (64 - bit_width(dtype)); }

/// An elementwise op on scalars of dtype `from`.
Bits compute(ir::Op op, DType from, DType to, Bits a, Bits b, Bits c);

}  // namespace tenure::testing
