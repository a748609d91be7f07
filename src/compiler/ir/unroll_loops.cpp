#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/ir/passes.hpp"

namespace tenure::ir {
namespace {

/// A loop whose only control flow is its test at the start, so that it makes exactly the trips that it may.
struct CountedLoop {
  ValueId test = no_value;
  ValueId end = no_value;
  std::uint64_t copies = 1;
};

CountedLoop counted_loop_at(const Kernel& kernel, ValueId start) {
  constexpr std::uint64_t max_copies = 8;
  constexpr std::uint64_t max_instructions = 512;
  if (kernel[start].op != Op::Loop || kernel[start].attribute == 0 || is_worth_unrolling(kernel, start)) return {};
  const auto next_control = [&](ValueId id) {
    while (op_class(kernel[++id].op) != OpClass::Control) {
    }
    return id;
  };
  const ValueId test = next_control(start);
  if (kernel[test].op != Op::BreakUnless || kernel[next_control(test)].op != Op::EndLoop) return {};
  CountedLoop loop{test, next_control(test), std::gcd(kernel[start].attribute, max_copies)};
  while (loop.copies > 1 && loop.copies * static_cast<std::uint64_t>(loop.end - start) > max_instructions)
    loop.copies /= 2;
  return loop;
}

}  // namespace

Kernel unroll_loops(const Kernel& kernel) {
  Kernel result = kernel.without_code();
  std::vector<ValueId> renamed(kernel.code.size(), no_value);
  for (ValueId start = 0; start < kernel.size(); ++start) {
    const CountedLoop loop = counted_loop_at(kernel, start);
    Instruction first = with_operands(kernel[start], renamed);
    // Without its count, the loop is not unrolled again.
    if (loop.copies > 1) first.attribute = 0;
    renamed[static_cast<std::size_t>(start)] = result.append(first);
    if (loop.copies == 1) continue;

    // A copy reads what the one before has set, so that its counter shows as the first one's plus a constant.
    std::map<ValueId, ValueId> latest;
    for (std::uint64_t copy = 0; copy < loop.copies; ++copy) {
      for (ValueId id = start + 1; id < loop.end; ++id) {
        if (id == loop.test && copy > 0) continue;
        const Instruction each = with_operands(kernel[id], renamed);
        const bool is_known = each.op == Op::Get && latest.contains(each.operands[0]);
        renamed[static_cast<std::size_t>(id)] = is_known ? latest[each.operands[0]] : result.append(each);
        if (each.op == Op::Set) latest[each.operands[0]] = each.operands[1];
      }
    }
    start = loop.end - 1;
  }
  return result;
}

}  // namespace tenure::ir
