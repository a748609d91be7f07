#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/matrix.hpp"

namespace tenure::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), visible_(kernel.code.size()) {}

  void run() {
    for (id_ = 0; id_ < kernel_.size(); ++id_) {
      const Instruction& instruction = kernel_[id_];
      check_operands(instruction);
      check_types(instruction);
      visible_[static_cast<std::size_t>(id_)] = has_result(instruction.op);
    }
    require(open_blocks_.empty(), "a block is not closed");
  }

 private:
  void require(bool condition, std::string_view rule) const {
    if (!condition) broken(formatted("invalid kernel at %{}: {}\n{}", id_, rule, print(kernel_)));
  }

  Type type_of(std::size_t position) const { return kernel_[kernel_[id_].operands[position]].type; }

  void check_operands(const Instruction& instruction) const {
    const int count = operand_count(instruction.op);
    for (int position = 0; position < static_cast<int>(instruction.operands.size()); ++position) {
      const ValueId operand = instruction.operands[static_cast<std::size_t>(position)];
      const bool is_mask = (instruction.op == Op::Load || instruction.op == Op::Store) && position == count - 1;
      if (operand == no_value) {
        require(position >= count || is_mask, "an operand is missing");
        continue;
      }
      require(position < count, "too many operands");
      require(operand >= 0 && operand < id_ && visible_[static_cast<std::size_t>(operand)],
              "an operand is not visible");
      const bool wants_variable = position == 0 && (instruction.op == Op::Get || instruction.op == Op::Set);
      require((kernel_[operand].op == Op::Variable) == wants_variable, "variables are used through Get and Set");
    }
  }

  void check_types(const Instruction& instruction) {
    if (is_elementwise(instruction.op)) return check_elementwise(instruction);
    require(accepts(instruction.op, instruction.type.dtype), "the op does not take this dtype");
    switch (op_class(instruction.op)) {
      case OpClass::Source:
        return require(instruction.op != Op::Argument ||
                           instruction.attribute < static_cast<std::uint64_t>(kernel_.argument_count),
                       "no such argument");
      case OpClass::Lanes: return check_lanes(instruction);
      case OpClass::Subgroup:
        require(instruction.op != Op::ItemsAt || type_of(1) == Type{int32}, "an item's place is an int32");
        return require(
            type_of(0) == instruction.type && instruction.type.lanes == 1 && itemsize(instruction.type.dtype) >= 4,
            "items exchange scalars of 32 or 64 bits");
      case OpClass::Memory: return check_access(instruction);
      case OpClass::Matrix: return check_matrix(instruction);
      case OpClass::State:
        return require(type_of(0) == instruction.type && (instruction.op != Op::Set || type_of(1) == instruction.type),
                       "a variable keeps its type");
      default: return check_control(instruction.op);
    }
  }

  void check_elementwise(const Instruction& instruction) const {
    const Op op = instruction.op;
    const Type result = instruction.type;
    const auto count = static_cast<std::size_t>(operand_count(op));
    const Type common = type_of(count - 1);
    require(accepts(op, common.dtype), "the op does not take this dtype");
    for (std::size_t position = 0; position < count; ++position) {
      const DType wanted = position == 0 ? first_operand_dtype(op, common.dtype) : common.dtype;
      require(type_of(position) == Type{wanted, result.lanes}, "operand types differ");
    }
    require(is_conversion(op) || result.dtype == (is_comparison(op) ? bool_ : common.dtype), "wrong result dtype");
    require(op != Op::Bitcast || itemsize(result.dtype) == itemsize(common.dtype), "a bitcast keeps the size");
  }

  void check_lanes(const Instruction& instruction) const {
    const Op op = instruction.op;
    const auto bits_of = [](Type type) { return bit_width(type.dtype) * type.lanes; };
    if (op == Op::BitcastLanes)
      return require(bits_of(type_of(0)) == bits_of(instruction.type), "a bitcast keeps the size");
    const Type scalar{instruction.type.dtype, 1};
    const Type vector = op == Op::Splat ? instruction.type : type_of(0);
    require(vector.dtype == scalar.dtype && vector.lanes > 1, "the op needs a vector");
    require(instruction.attribute < static_cast<std::uint64_t>(vector.lanes), "no such lane");
    require(instruction.type == (op == Op::Extract || op == Op::AnyLane ? scalar : vector), "wrong result type");
    require(op != Op::Splat || type_of(0) == scalar, "Splat takes a scalar");
    require(op != Op::Insert || type_of(1) == scalar, "Insert takes a scalar");
  }

  void check_access(const Instruction& instruction) const {
    require(instruction.attribute < kernel_.memories.size(), "no such memory");
    const Memory& memory = kernel_.memories[instruction.attribute];
    const int lanes = instruction.type.lanes;
    require(memory.dtype == instruction.type.dtype, "the memory has another dtype");
    const Type index = type_of(0);
    require((index.dtype == int32 || index.dtype == int64) && (index.lanes == 1 || index.lanes == lanes), "bad index");
    require(!is_atomic(instruction.op) || (lanes == 1 && itemsize(memory.dtype) >= 4), "bad atomic");
    if (instruction.op == Op::Prefetch) return require(lanes == 1, "a prefetch names one element");
    const bool is_store = instruction.op != Op::Load;
    const std::size_t mask = is_store ? 2 : 1;
    if (instruction.op == Op::AtomicCas) {
      require(type_of(2) == instruction.type, "bad atomic");
    } else if (instruction.operands[mask] != no_value) {
      require(type_of(mask) == Type{bool_, lanes} || type_of(mask) == Type{bool_, 1}, "bad mask");
    }
    require(!is_store || (memory.space != Space::Input && type_of(1) == instruction.type), "bad store");
  }

  void check_matrix(const Instruction& instruction) const {
    constexpr Type index{int32};
    const MatrixAttribute attribute = MatrixAttribute::of(instruction.attribute);
    const Type factor = attribute.factor == float64 ? Type{float64, 2} : Type{uint32, 4};
    if (instruction.op == Op::LoadFragment || instruction.op == Op::StartProduct || instruction.op == Op::StartCopy) {
      require(attribute.memory < kernel_.memories.size() && kernel_.memories[attribute.memory].space == Space::Shared &&
                  (type_of(0) == index || (instruction.op == Op::StartProduct && type_of(0) == Type{uint32, 16})),
              "factors are in a shared array");
    }
    switch (instruction.op) {
      case Op::LoadFragment: return require(instruction.type == factor, "a factor's fragment is four words");
      case Op::MultiplyFragments:
        return require(type_of(0) == factor && type_of(1) == factor && type_of(2) == instruction.type &&
                           instruction.type == Type{sum_dtype_of(attribute.factor), 8},
                       "bad fragments");
      case Op::StartProduct: return require(type_of(1) == index && type_of(2) == instruction.type, "bad product");
      case Op::FinishProduct:
        return require(kernel_[instruction.operands[0]].op == Op::StartProduct, "no product was started");
      case Op::StartCopy:
        return require(attribute.source < kernel_.memories.size() && type_of(2) == Type{bool_}, "bad copy");
      default: return;
    }
  }

  void check_control(Op op) {
    const Op inside = open_blocks_.empty() ? Op::Barrier : kernel_[open_blocks_.back()].op;
    if (op == Op::If || op == Op::BreakUnless) require(type_of(0) == Type{bool_, 1}, "a condition is a scalar bool");
    if (op == Op::BreakUnless || op == Op::EndLoop) require(inside == Op::Loop, "not directly inside a loop");
    if (op == Op::Else) require(inside == Op::If, "Else without If");
    if (op == Op::EndIf) require(inside == Op::If || inside == Op::Else, "EndIf without If");
    if (op == Op::Else || op == Op::EndIf || op == Op::EndLoop) {
      std::fill(visible_.begin() + open_blocks_.back(), visible_.begin() + id_, false);
      open_blocks_.pop_back();
    }
    if (op == Op::If || op == Op::Else || op == Op::Loop) open_blocks_.push_back(id_);
  }

  const Kernel& kernel_;
  std::vector<bool> visible_;
  std::vector<ValueId> open_blocks_;
  ValueId id_ = 0;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace tenure::ir
