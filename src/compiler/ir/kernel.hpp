#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "compiler/ir/op.hpp"

namespace tenure::ir {

/// A scalar, or a vector of `lanes` of them.
struct Type {
  DType dtype = bool_;
  int lanes = 1;

  friend bool operator==(const Type&, const Type&) = default;
};

/// The position in `Kernel::code` of the instruction that makes the value.
using ValueId = std::int32_t;
inline constexpr ValueId no_value = -1;
using Operands = std::array<ValueId, 3>;
inline constexpr Operands no_operands = {no_value, no_value, no_value};

struct Instruction {
  Op op = Op::Constant;
  /// Of the result, or of the value that is stored.
  Type type = {};
  Operands operands = no_operands;
  std::uint64_t attribute = 0;
};

enum class Space : std::uint8_t {
  /// Device memory that the kernel only reads; its address is an argument.
  Input,
  /// Device memory that overlaps no other memory of the kernel; its address is an argument.
  Output,
  /// An array that the items of one group share.
  Shared,
  /// An array that each item has for itself.
  Private,
};

/// Whether memory of this space is the device's, and not the kernel's own.
constexpr bool is_argument(Space space) { return space == Space::Input || space == Space::Output; }

struct Memory {
  Space space = Space::Input;
  /// Never bool, which is kept as `uint8`.
  DType dtype = uint8;
  /// For Input and Output.
  int argument_slot = 0;
  /// For Shared and Private.
  std::int64_t element_count = 0;
  /// A hint for an Output: it is too large for the caches, so a whole line of it need not be read before it is written.
  bool bypasses_cache = false;
};

/// The program of one item. A launch runs it for every item of a row of groups. Every argument is one 64-bit word
/// that holds an address or, in its low bytes, a scalar.
struct Kernel {
  int group_size = 1;
  int argument_count = 0;
  std::vector<Memory> memories;
  std::vector<Instruction> code;
  /// A hint: so many groups at once keep a multiprocessor busy. With 0, the compiler decides.
  int resident_groups = 0;
  /// A hint: a masked read is a branch. That saves registers, but may keep an item from starting several reads at once.
  bool branches_on_masks = false;

  const Instruction& operator[](ValueId id) const { return code[static_cast<std::size_t>(id)]; }
  ValueId size() const { return static_cast<ValueId>(code.size()); }

  ValueId append(const Instruction& instruction) {
    code.push_back(instruction);
    return size() - 1;
  }

  /// The same arguments and memories with no code: where a pass starts.
  Kernel without_code() const { return {group_size, argument_count, memories, {}, resident_groups, branches_on_masks}; }
};

/// The instruction with each operand `id` replaced by `renamed[id]`.
inline Instruction with_operands(Instruction instruction, const std::vector<ValueId>& renamed) {
  for (ValueId& operand : instruction.operands) {
    if (operand != no_value) operand = renamed[static_cast<std::size_t>(operand)];
  }
  return instruction;
}

/// Whether items may read, after a barrier, what others of their group have written to this Output.
bool is_passed_between_items(const Kernel& kernel, std::size_t memory);
/// Whether a Loop is short and plain enough. A GPU's compiler unrolls only much shorter ones by itself.
bool is_worth_unrolling(const Kernel& kernel, ValueId loop);

/// Equal for kernels that are.
Hash hash_of(const Kernel& kernel);

/// The kernel as text, one instruction a line.
std::string print(const Kernel& kernel);

/// Throws InternalError if types, operand counts, nesting or visibility are wrong.
void verify(const Kernel& kernel);

}  // namespace tenure::ir
