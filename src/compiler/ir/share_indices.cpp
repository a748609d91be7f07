#include "compiler/ir/passes.hpp"

namespace tenure::ir {
namespace {

/// A value written as `rest + constant`, in wrapping arithmetic. If `rest` is `no_value`, it is just the constant.
struct Sum {
  ValueId rest = no_value;
  std::uint32_t constant = 0;
};

}  // namespace

Kernel share_indices(const Kernel& kernel) {
  constexpr Type index{int32};
  Kernel result = kernel.without_code();
  const auto add = [&](ValueId a, ValueId b) {
    if (a == no_value || b == no_value) return a == no_value ? b : a;
    return result.append({Op::Add, index, {a, b, no_value}});
  };
  std::vector<ValueId> renamed;
  std::vector<Sum> sums;
  for (const Instruction& original : kernel.code) {
    const auto sum_of = [&](std::size_t operand) { return sums[static_cast<std::size_t>(original.operands[operand])]; };
    Instruction instruction = with_operands(original, renamed);
    if ((original.op == Op::Load || original.op == Op::Store) && sum_of(0).constant != 0)
      instruction.operands[0] =
          add(sum_of(0).rest, result.append({Op::Constant, index, no_operands, sum_of(0).constant}));
    renamed.push_back(result.append(instruction));

    Sum sum{renamed.back()};
    if (original.type == index && original.op == Op::Constant) {
      sum = {no_value, static_cast<std::uint32_t>(original.attribute)};
    } else if (original.type == index && original.op == Op::Add) {
      sum = {add(sum_of(0).rest, sum_of(1).rest), sum_of(0).constant + sum_of(1).constant};
    }
    sums.push_back(sum);
  }
  return result;
}

}  // namespace tenure::ir
