#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "compiler/ir/op.hpp"

// The kernel IR: a flat list of typed instructions, which tracing produces, passes rewrite, and emitters translate.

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
  /// The type of the result, or of the value that is stored.
  Type type = {};
  Operands operands = no_operands;
  std::uint64_t attribute = 0;
};

enum class Space : std::uint8_t {
  /// Device memory that the kernel only reads; its address is an argument.
  Input,
  /// Device memory that overlaps no other memory of the kernel; its address is an argument.
  Output,
  /// An array shared by the items of one group (CUDA's shared memory).
  Shared,
  /// An array that is private to each item.
  Private,
};

/// Whether this space is device memory passed as an argument, as opposed to an array that the kernel declares.
constexpr bool is_argument(Space space) { return space == Space::Input || space == Space::Output; }

struct Memory {
  Space space = Space::Input;
  /// Never bool: bools are stored as `uint8`.
  DType dtype = uint8;
  /// For Input and Output.
  int argument_slot = 0;
  /// For Shared and Private.
  std::int64_t element_count = 0;
  /// A hint for an Output that is too large for the caches: use non-temporal stores, which write a whole cache line
  /// without reading it first.
  bool bypasses_cache = false;
};

/// The program of one item (work-item, CUDA thread). A launch runs it for every item of a one-dimensional grid of
/// groups (workgroups, CUDA blocks). Every argument is one 64-bit word that holds an address or, in its low bytes, a
/// scalar.
struct Kernel {
  int group_size = 1;
  int argument_count = 0;
  std::vector<Memory> memories;
  std::vector<Instruction> code;
  /// An occupancy hint: this many resident groups are enough to keep a multiprocessor busy. With 0, the compiler
  /// decides.
  int resident_groups = 0;

  const Instruction& operator[](ValueId id) const { return code[static_cast<std::size_t>(id)]; }
  ValueId size() const { return static_cast<ValueId>(code.size()); }

  ValueId append(const Instruction& instruction) {
    code.push_back(instruction);
    return size() - 1;
  }

  /// A copy with the same arguments and memories but no code, to which a pass appends its output.
  Kernel without_code() const { return {group_size, argument_count, memories, {}, resident_groups}; }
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
/// Whether a Loop is short and simple enough to request unrolling. On its own, a GPU's compiler unrolls only much
/// shorter loops.
bool is_worth_unrolling(const Kernel& kernel, ValueId loop);

/// A hash of the kernel's whole content: equal kernels have equal hashes.
Hash hash_of(const Kernel& kernel);

/// The kernel as text, one instruction a line.
std::string print(const Kernel& kernel);

/// Throws InternalError if types, operand counts, nesting or visibility are wrong.
void verify(const Kernel& kernel);

}  // namespace tenure::ir
