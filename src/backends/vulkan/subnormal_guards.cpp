#include "backends/vulkan/subnormal_guards.hpp"

#include <cmath>
#include <limits>
#include <optional>

#include "dsl/trace.hpp"
#include "ir/passes.hpp"

namespace tenure::vulkan {
namespace {

using dsl::Value;
using ir::Instruction;
using ir::Op;
using ir::ValueId;

/// It makes every subnormal normal.
constexpr double boost = 0x1p24;
constexpr double smallest_normal = std::numeric_limits<float>::min();

class Guard {
 public:
  explicit Guard(const ir::Kernel& kernel) : kernel_(kernel) {}

  void run() {
    for (const Instruction& original : kernel_.code) {
      const std::optional<Value> guarded = guard(original);
      renamed_.push_back(guarded ? guarded->id() : dsl::current_kernel().append(ir::with_operands(original, renamed_)));
    }
  }

 private:
  Value value(ValueId id) const { return Value::from_id(renamed_[static_cast<std::size_t>(id)]); }

  std::optional<double> size_of_constant(ValueId id) const {
    if (kernel_[id].op != Op::Constant) return std::nullopt;
    return std::abs(float_value(float32, kernel_[id].attribute));
  }

  /// With the device's own absolute value, which costs nothing in a comparison.
  Value flushed(ValueId id) const {
    return kernel_[id].op == Op::FloatAbs ? fabs(value(kernel_[id].operands[0])) : value(id);
  }

  Value compare(Op op, ValueId left, ValueId right) const {
    const std::optional<double> size = size_of_constant(left) ? size_of_constant(left) : size_of_constant(right);
    if (left == right || size >= smallest_normal) return dsl::apply(op, {flushed(left), flushed(right)});
    const Value a = value(left);
    const Value b = value(right);
    if (size) return dsl::apply(op, {a * boost, b * boost});
    // It has the sign of the true difference. For equal infinities it is NaN, which is neither less nor more.
    const Value difference = (a - b) * boost;
    if (op == Op::Less) return difference < 0;
    if (op == Op::LessEqual) return (a <= b) & ~(difference > 0);
    const Value is_equal = (a == b) & ~(fabs(difference) > 0);
    return op == Op::Equal ? is_equal : ~is_equal;
  }

  std::optional<Value> guard(const Instruction& instruction) const {
    const auto [first, second, third] = instruction.operands;
    if (!ir::is_elementwise(instruction.op) || kernel_[first].type.dtype != float32) return std::nullopt;
    if (ir::is_comparison(instruction.op)) return compare(instruction.op, first, second);
    const Value x = value(first);
    if (instruction.op == Op::FloatAbs)
      return bitcast(bitcast(x, int32) & std::numeric_limits<std::int32_t>::max(), float32);
    if (instruction.op != Op::Convert) return std::nullopt;
    if (instruction.type.dtype == bool_) return x * boost != 0;
    if (instruction.type.dtype != float64) return std::nullopt;
    return select(fabs(x) < smallest_normal, convert(x * boost, float64) * (1 / boost), convert(x, float64));
  }

  const ir::Kernel& kernel_;
  std::vector<ValueId> renamed_;
};

}  // namespace

ir::Kernel guard_subnormals(const ir::Kernel& kernel, const ir::Target& target) {
  return ir::simplify(dsl::trace(target, kernel.without_code(), [&] { Guard(kernel).run(); }));
}

}  // namespace tenure::vulkan
