#include "compiler/ir/op.hpp"

#include <array>
#include <cctype>

#include "base/dtype.hpp"

namespace tenure::ir {
namespace {

constexpr unsigned B = 1;
constexpr unsigned I = 2;
constexpr unsigned F = 4;
constexpr unsigned C = 8;
constexpr unsigned P = 16;

struct OpInfo {
  std::string_view name;
  OpClass op_class;
  int operand_count;
  unsigned dtypes;
};

constexpr std::array op_table = {
#define TENURE_OP_ROW(name, op_class, operands, dtypes) OpInfo{#name, OpClass::op_class, operands, dtypes},
    TENURE_IR_OPS(TENURE_OP_ROW)
#undef TENURE_OP_ROW
};

const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }

}  // namespace

std::string_view op_name(Op op) { return info(op).name; }
OpClass op_class(Op op) { return info(op).op_class; }
int operand_count(Op op) { return info(op).operand_count; }

std::string snake_case_name(Op op) {
  std::string name;
  for (const char letter : op_name(op)) {
    if (std::isupper(letter) != 0 && !name.empty()) name += '_';
    name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

bool accepts(Op op, DType dtype) {
  const unsigned wanted = is_field(dtype) ? P : is_complex(dtype) ? C : is_float(dtype) ? F : is_integer(dtype) ? I : B;
  return (info(op).dtypes & wanted) != 0;
}

bool is_elementwise(Op op) {
  const OpClass of = op_class(op);
  return of == OpClass::Primitive || of == OpClass::Composite || of == OpClass::Function || of == OpClass::Parts ||
         of == OpClass::Field;
}

bool is_comparison(Op op) { return op == Op::Equal || op == Op::NotEqual || op == Op::Less || op == Op::LessEqual; }
bool is_conversion(Op op) {
  return op == Op::Convert || op == Op::Bitcast || op == Op::Cast || op == Op::HalfToFloat || op == Op::FloatToHalf ||
         op == Op::PackFloats || op_class(op) == OpClass::Parts;
}
DType first_operand_dtype(Op op, DType common) {
  if (op == Op::PushTerm || op == Op::MeanOfPairs) return part_dtype(common);
  return op == Op::Select ? bool_ : op == Op::FieldPow ? uint64 : common;
}

bool has_result(Op op) {
  return op_class(op) != OpClass::Control && op != Op::Store && op != Op::Prefetch && op != Op::Set &&
         op != Op::StartCopy && op != Op::CommitCopies && op != Op::AwaitCopies;
}
bool is_atomic(Op op) { return op_class(op) == OpClass::Memory && op != Op::Load && has_result(op); }
bool has_effect(Op op) { return !has_result(op) || is_atomic(op); }

}  // namespace tenure::ir
