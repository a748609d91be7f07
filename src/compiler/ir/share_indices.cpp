#include "base/dtype.hpp"
#include "compiler/ir/bounds.hpp"
#include "compiler/ir/passes.hpp"

namespace tenure::ir {
namespace {

/// A value written as `rest + constant`, in its dtype's wrapping arithmetic. If `rest` is `no_value`, it is just the
/// constant.
struct Sum {
  ValueId rest = no_value;
  Bits constant = 0;
  /// Whether both are known not to be negative, and their sum not to wrap. It then holds in a wider dtype too.
  bool is_exact = false;
};

class IndexSharer {
 public:
  explicit IndexSharer(const Kernel& kernel) : source_(kernel), bounds_(upper_bounds(kernel)) {}

  Kernel run() && {
    for (const Instruction& original : source_.code) {
      Instruction instruction = with_operands(original, renamed_);
      if (has_index(original.op) && sum_of(original, 0).constant != 0) {
        const Type index = source_[original.operands[0]].type;
        instruction.operands[0] = add(index, sum_of(original, 0).rest, constant(index, sum_of(original, 0).constant));
      }
      renamed_.push_back(result_.append(instruction));
      const bool is_bounded = bounds_[sums_.size()].has_value();
      Sum sum = split(original).value_or(Sum{renamed_.back(), 0, true});
      sum.is_exact = sum.is_exact && is_bounded && is_signed(original.type.dtype);
      sums_.push_back(sum);
    }
    return std::move(result_);
  }

 private:
  const Sum& sum_of(const Instruction& user, std::size_t operand) const {
    return sums_[static_cast<std::size_t>(user.operands[operand])];
  }

  ValueId constant(Type type, Bits bits) { return result_.append({Op::Constant, type, no_operands, bits}); }

  ValueId add(Type type, ValueId a, ValueId b) {
    if (a == no_value || b == no_value) return a == no_value ? b : a;
    return result_.append({Op::Add, type, {a, b, no_value}});
  }

  static bool has_index(Op op) {
    return op == Op::Load || op == Op::Store || op == Op::LoadFragment || op == Op::StartCopy;
  }
  static bool is_index(Type type) { return type == Type{int32} || type == Type{int64}; }

  std::optional<Sum> split(const Instruction& value) {
    const Type type = value.type;
    if (!is_index(type)) return std::nullopt;
    const auto wrapped = [&](Bits bits) { return integer_bits(type.dtype, static_cast<std::int64_t>(bits)); };
    if (value.op == Op::Constant) return Sum{no_value, value.attribute, true};
    if (value.op != Op::Add && value.op != Op::Mul && value.op != Op::Convert) return std::nullopt;
    const Sum a = sum_of(value, 0);
    if (value.op == Op::Convert) {
      const Instruction& from = source_[value.operands[0]];
      const bool undoes_widening = type.dtype == int32 && from.op == Op::Convert && from.type.dtype == int64 &&
                                   source_[from.operands[0]].type == type;
      if (undoes_widening) return sum_of(from, 0);
      if (!is_index(from.type) || (from.type.dtype == int32 && !a.is_exact)) return std::nullopt;
      if (a.rest == no_value) return Sum{no_value, wrapped(a.constant), a.is_exact};
      return Sum{result_.append({Op::Convert, type, {a.rest, no_value, no_value}}), wrapped(a.constant), a.is_exact};
    }
    const Sum b = sum_of(value, 1);
    const bool is_exact = a.is_exact && b.is_exact;
    if (value.op == Op::Add) return Sum{add(type, a.rest, b.rest), wrapped(a.constant + b.constant), is_exact};
    if (a.rest != no_value && b.rest != no_value) return std::nullopt;
    const auto& [term, factor] = b.rest == no_value ? std::pair(a, b.constant) : std::pair(b, a.constant);
    const ValueId rest = term.rest == no_value
                             ? no_value
                             : result_.append({Op::Mul, type, {term.rest, constant(type, factor), no_value}});
    return Sum{rest, wrapped(term.constant * factor), is_exact};
  }

  const Kernel& source_;
  UpperBounds bounds_;
  Kernel result_ = source_.without_code();
  std::vector<ValueId> renamed_;
  std::vector<Sum> sums_;
};

}  // namespace

Kernel share_indices(const Kernel& kernel) { return IndexSharer(kernel).run(); }

}  // namespace tenure::ir
