#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

#include "tenure/detail/dtype_table.hpp"
#include "tenure/tensor.hpp"

// Scalars of `cpu` that are computed at the call, with no node in the graph. A loop over elements spends its time here.

namespace tenure::interpreter {
class ElementProgram;
}

#pragma GCC visibility push(default)
namespace tenure {

/// The value of a tensor of rank 0 on `cpu`, of a dtype that is bool, an integer or a real float; or a weak number.
struct HostScalar {
  static HostScalar weak(bool truth) { return {truth ? 1U : 0U, 0, bool_, true}; }
  static HostScalar weak(std::int64_t number) { return {static_cast<std::uint64_t>(number), 0, int64, true}; }
  static HostScalar weak(double number) { return {std::bit_cast<std::uint64_t>(number), 0, float64, true}; }

  /// As an operand of the library's functions. It must not be weak.
  Tensor tensor() const;
  /// A constant with this value, on the device of `other`.
  Tensor tensor_beside(const Tensor& other) const;
  /// A vector of scalars that have one dtype, and are not weak. `to_stablehlo` cannot compute it again.
  static Tensor stack(const std::vector<const HostScalar*>& scalars);
  /// The number itself.
  Scalar number() const;
  /// Call this when the number leaves Tenure. It raises the errors that a read would, and counts one as a GPU does.
  void note_read();

  /// Makes it a value that `to_stablehlo` cannot compute again.
  void forget_origin();

  std::uint64_t bits = 0;
  /// Names the value, so that `to_stablehlo` can find out how it was computed. Zero for a constant.
  std::uint64_t id = 0;
  DType dtype = bool_;
  bool is_weak = false;
  /// Whether the user has read it, or the tensor that it is an element of.
  bool was_read = false;
  /// Whether it is an element of a tensor that the host has assigned to, which `to_stablehlo` cannot export.
  bool is_assigned = false;
  /// Whether it comes from an automatic array. Within a placed call, its tensor is then on the device of the call.
  bool is_automatic = false;
};

/// An elementwise function of the library, for host scalars. Its bits are those that it gives for tensors. Thread-safe.
class ScalarFunction {
 public:
  using Unary = Tensor (*)(const Tensor&);
  using Binary = Tensor (*)(const Operand&, const Operand&);

  /// One of the two is null. It must live as long as the process.
  ScalarFunction(Unary unary, Binary binary) : unary_(unary), binary_(binary) {}

  /// Returns false if the function itself has to be called: where it would raise, or is more than one instruction. A
  /// function of one operand ignores `b`. At least one operand must not be weak.
  bool apply(const HostScalar& a, const HostScalar& b, HostScalar& result) const;
  /// The one instruction that takes two operands of this dtype in their order, and gives that dtype; or null.
  const interpreter::ElementProgram* program_within(DType dtype) const;
  /// Calls the function itself.
  Tensor record(const Operand& a, const Operand& b) const;

 private:
  struct Case;

  static constexpr std::size_t kind_count = 2 * detail::dtype_count;

  const Case& find_case(const HostScalar& a, const HostScalar& b) const;

  Unary unary_;
  Binary binary_;
  /// For each dtype of each operand, weak or not. Each is made at its first use.
  mutable std::array<std::array<std::atomic<const Case*>, kind_count>, kind_count> cases_{};
};

}  // namespace tenure
#pragma GCC visibility pop
