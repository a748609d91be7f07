#pragma once

#include <optional>
#include <string_view>

#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/record.hpp"
#include "engine/graph/node.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/tensor.hpp"

// What the families of operations share.

namespace tenure {

struct TensorAccess {
  static const graph::NodePtr& node(const Tensor& tensor) { return tensor.node_; }
  static Tensor wrap(graph::NodePtr node) { return Tensor(std::move(node)); }
};

namespace ops {

[[noreturn]] void fail_deleted();

/// Throws ValueError for a tensor that was deleted.
inline const graph::NodePtr& node_of(const Tensor& tensor) {
  const graph::NodePtr& node = TensorAccess::node(tensor);
  if (node->is_deleted) fail_deleted();
  return node;
}

inline Tensor wrap(graph::NodePtr node) { return TensorAccess::wrap(std::move(node)); }
inline runtime::Context& context_of(const Tensor& tensor) { return node_of(tensor)->context; }

/// The device that the user chose, else the default.
runtime::Context& context_for(const std::optional<Device>& device);
/// Throws DeviceError for the stand-in device, whose addresses must not reach a user.
void check_holds_values(const runtime::Context& context);
/// Throws ValueError if the device's memory of that space has no addresses.
void check_has_addresses(std::string_view operation, runtime::Context& context, MemorySpace space);
/// Throws DeviceError unless both are on one device.
void check_same_device(std::string_view operation, const Tensor& a, const Tensor& b);

/// The dtype that a number has on its own: bool, `int64`, `uint64`, `float64` or `complex128`.
DType natural_dtype(const Scalar& scalar);

/// Holds every integer that a Scalar can.
__extension__ using WideInteger = __int128;

template <class T>
T real_part(const Scalar& scalar) {
  const auto convert = []<class Number>(Number number) {
    if constexpr (std::is_same_v<Number, Scalar::Complex>) {
      return static_cast<T>(number.real);
    } else {
      return static_cast<T>(number);
    }
  };
  return std::visit(convert, scalar.value());
}

inline double to_double(const Scalar& scalar) { return real_part<double>(scalar); }

inline double imaginary_part(const Scalar& scalar) {
  const auto* number = std::get_if<Scalar::Complex>(&scalar.value());
  return number != nullptr ? number->imag : 0;
}

bool fits(const Scalar& scalar, DType dtype);
/// A tensor of rank 0. A floating number is truncated for an integer dtype. Throws OverflowError unless it `fits`.
Tensor scalar_tensor(std::string_view operation, const Scalar& scalar, DType dtype, runtime::Context& context);
/// The same number in every element.
Tensor filled(std::string_view operation, const Shape& shape, const Scalar& value, DType dtype,
              runtime::Context& context);

/// The dtype of an operation on both, with numbers weak.
DType promote(const Operand& a, const Operand& b);
/// `astype` that keeps the shape, or else throws TypeError.
Tensor promoted(std::string_view operation, const Tensor& x, DType dtype);
/// Throws TypeError for a field, where the operation would need an order or real numbers.
void refuse_field(std::string_view operation, const Tensor& x);
/// The floating dtype that functions such as `sqrt` give for `dtype`. A field stays, for them to refuse.
DType floating_dtype(DType dtype);

/// Records an elementwise op on inputs that broadcast to `shape`.
inline Tensor elementwise(ir::Op op, DType dtype, const Shape& shape, graph::Inputs inputs) {
  return wrap(schedule::record({ir::NodeKind::Elementwise, dtype, shape, op}, std::move(inputs)));
}

/// The elements of `x` at the row-major positions that `layout` gives: a view of `x`, or else of a lazy copy.
inline Tensor view(const Tensor& x, const Shape& shape, const ir::Layout& layout) {
  graph::NodePtr direct = graph::make_view(node_of(x), shape, layout);
  if (direct) return wrap(std::move(direct));
  return wrap(graph::make_view(schedule::record_copy(node_of(x)), shape, layout));
}

/// `x`, or a snapshot of it if another library may write its memory.
inline Tensor settled(const Tensor& x) {
  return node_of(x)->is_volatile() ? wrap(schedule::record_copy(node_of(x))) : x;
}

/// `x` in memory that nothing changes. Computed a second time, a value can differ where a reduction is fused in another
/// way, so what is both measured and used as addresses must be fixed first.
inline Tensor fixed(std::string_view operation, const Tensor& x) {
  const Tensor packed = settled(contiguous(x));
  schedule::hold_streamed(operation, {&node_of(packed), 1});
  schedule::evaluate({&node_of(packed), 1});
  return packed;
}

/// `eval` for tensors that are about to be read or saved. It leaves a large streamed one pending.
void prepare_to_read(const std::vector<Tensor>& tensors);

using ir::position_dtype;

/// 0, 1, 2, ... in row-major order, as `int64`.
inline Tensor iota(const Shape& shape, runtime::Context& context) {
  return wrap(graph::make_node(context, {ir::NodeKind::Iota, int64, shape}));
}

}  // namespace ops

/// Joins two real parts. Unlike `real + imag * 1j` it keeps infinities and the signs of zeros.
Tensor complex_from_parts(const Operand& real, const Operand& imag);

}  // namespace tenure
