#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "compiler/ir/bounds.hpp"

// The text of a PTX function while it is written, and the operands that hold the kernel's values.
//
// A bool is a predicate. Every other scalar is an untyped register of 32 or 64 bits, in which an integer of 8 or 16
// bits is kept extended by its sign or by zeros. A vector, which only loads and stores take, is one operand a lane.

namespace tenure::cuda {

/// The dtype that instructions compute in: narrow integers are widened to 32 bits.
DType register_dtype(DType dtype);
/// A type suffix, such as "s16" or "f64".
std::string ptx_type(DType dtype);
/// The untyped suffix of a register: "pred", "b32" or "b64".
std::string_view register_type(DType dtype);
std::string ptx_literal(DType dtype, std::uint64_t bits);

class PtxBody {
 public:
  explicit PtxBody(const ir::Kernel& kernel)
      : kernel_(kernel), bounds_(ir::upper_bounds(kernel)), lanes_(kernel.code.size()) {}

  const ir::Kernel& kernel() const { return kernel_; }
  /// See `ir::upper_bounds`.
  std::optional<std::uint64_t> upper_bound(ir::ValueId id) const { return bounds_[static_cast<std::size_t>(id)]; }

  /// The register or the literal that holds a scalar.
  const std::string& operator[](ir::ValueId id) const { return lanes(id)[0]; }
  const std::vector<std::string>& lanes(ir::ValueId id) const { return lanes_[static_cast<std::size_t>(id)]; }
  void bind(ir::ValueId id, std::vector<std::string> lanes) { lanes_[static_cast<std::size_t>(id)] = std::move(lanes); }

  std::string new_register(DType dtype);
  std::string new_label() { return formatted("$L{}", label_count_++); }

  template <class... Arguments>
  void add(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
    text_ += "  " + formatted(pattern, std::forward<Arguments>(arguments)...) + ";\n";
  }

  /// Adds an instruction that writes a new register, and returns the register.
  template <class... Operands>
  std::string compute(DType dtype, std::string_view opcode, const Operands&... operands) {
    std::string result = new_register(dtype);
    add("{} {}, {}", opcode, result, joined(std::vector<std::string>{formatted("{}", operands)...}));
    return result;
  }

  std::string copy(DType dtype, const std::string& operand);
  /// For where a literal is not allowed, or would be read as another type.
  std::string in_register(DType dtype, const std::string& operand);
  /// The low and the high word of a 64-bit operand, and the reverse.
  std::array<std::string, 2> split(const std::string& wide);
  std::string join(const std::string& low, const std::string& high);
  void place(const std::string& label) { text_ += label + ":\n"; }

  /// The declarations of the registers, and the instructions.
  std::string text() const;

 private:
  const ir::Kernel& kernel_;
  ir::UpperBounds bounds_;
  std::vector<std::vector<std::string>> lanes_;
  std::string text_;
  int predicate_count_ = 0;
  int word_count_ = 0;
  int double_word_count_ = 0;
  int label_count_ = 0;
};

}  // namespace tenure::cuda
