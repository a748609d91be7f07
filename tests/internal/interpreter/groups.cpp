// The items of a group run in lockstep, an instruction at a time. That order would hide races, so they are found from
// who has touched an element since the last barrier, not from the values.
#include "internal/interpreter/groups.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <numeric>

#include "compiler/ir/matrix.hpp"

namespace tenure::testing {
namespace {

using ir::Instruction;
using ir::Op;
using ir::ValueId;

struct SharedElement {
  static constexpr int nobody = -1;
  static constexpr int several = -2;

  std::optional<Bits> value;
  /// Since the last barrier.
  int writer = nobody;
  int reader = nobody;
  /// Whether a copy into it has been started, and not yet awaited.
  bool is_in_flight = false;
};

/// Runs the groups of one launch.
class GroupRunner {
 public:
  GroupRunner(const ir::Kernel& kernel, std::span<const std::uint64_t> arguments, DeviceMemory& memory, int subgroup)
      : kernel_(kernel), arguments_(arguments), memory_(memory), subgroup_size_(subgroup) {
    for (const Instruction& instruction : kernel.code) values_.emplace_back(kernel.group_size * instruction.type.lanes);
  }

  void run(std::int64_t group) {
    group_ = group;
    shared_.clear();
    for (const ir::Memory& memory : kernel_.memories) shared_.emplace_back(memory.element_count);
    copies_.assign(static_cast<std::size_t>(kernel_.group_size), {{}});
    Items everyone(static_cast<std::size_t>(kernel_.group_size));
    std::iota(everyone.begin(), everyone.end(), 0);
    run_block(0, everyone);
  }

 private:
  /// Those that are active, in rising order.
  using Items = std::vector<int>;

  Bits& value(ValueId id, int item, int lane = 0) {
    const int place = lane * kernel_.group_size + item;
    return values_[static_cast<std::size_t>(id)][static_cast<std::size_t>(place)];
  }

  Items those_with(ValueId condition, bool wanted, Items items) {
    std::erase_if(items, [&](int item) { return (value(condition, item) != 0) != wanted; });
    return items;
  }

  /// Returns the instruction that ends the block. Items that break out of a loop leave `items`.
  ValueId run_block(ValueId id, Items& items) {
    for (; id < kernel_.size(); ++id) {
      const ValueId condition = kernel_[id].operands[0];
      switch (kernel_[id].op) {
        case Op::If: {
          Items taken = those_with(condition, true, items);
          Items others = those_with(condition, false, items);
          id = run_block(id + 1, taken);
          if (kernel_[id].op == Op::Else) id = run_block(id + 1, others);
          break;
        }
        case Op::Loop: {
          const ValueId body = id + 1;
          Items looping = items;
          do {
            id = run_block(body, looping);
          } while (!looping.empty());
          break;
        }
        case Op::BreakUnless: items = those_with(condition, true, items); break;
        case Op::Else:
        case Op::EndIf:
        case Op::EndLoop: return id;
        case Op::Barrier: barrier(items); break;
        case Op::ItemsXor:
        case Op::ItemsAt:
        case Op::ItemsUp: exchange(id, items); break;
        case Op::LoadFragment:
        case Op::MultiplyFragments:
        case Op::StartProduct:
        case Op::FinishProduct: run_matrix_op(id, items); break;
        default:
          for (const int item : items) step(id, item);
      }
    }
    return id;
  }

  void barrier(const Items& items) {
    if (items.empty()) return;
    require(std::ssize(items) == kernel_.group_size, "only some items reach a barrier");
    for (std::vector<SharedElement>& array : shared_) {
      for (SharedElement& element : array) element.writer = element.reader = SharedElement::nobody;
    }
  }

  void exchange(ValueId id, const Items& items) {
    const Instruction& instruction = kernel_[id];
    const int distance = static_cast<int>(instruction.attribute);
    require(distance < subgroup_size_, "an exchange leaves the subgroup");
    for (const int item : items) {
      const int place = item % subgroup_size_;
      // Round the subgroup, so that one missing item is always noticed.
      const int neighbour = item - place + (place + 1) % subgroup_size_;
      require(std::ranges::binary_search(items, neighbour), "only some items reach an exchange");
      int partner = instruction.op == Op::ItemsXor ? item ^ distance : place < distance ? item : item - distance;
      if (instruction.op == Op::ItemsAt)
        partner = item - place + static_cast<int>(value(instruction.operands[1], item));
      value(id, item) = value(instruction.operands[0], partner);
    }
  }

  void step(ValueId id, int item) {
    const Instruction& instruction = kernel_[id];
    const auto& [op, type, operands, attribute] = instruction;
    const auto operand = [&](std::size_t position) {
      return instruction.operands[position] == ir::no_value ? 0 : value(instruction.operands[position], item);
    };
    Bits& result = value(id, item);
    switch (op) {
      case Op::Constant:
        for (int lane = 0; lane < type.lanes; ++lane) value(id, item, lane) = attribute;
        break;
      case Op::Argument: result = arguments_[attribute] & (~Bits{0} >> (64 - bit_width(type.dtype))); break;
      case Op::GroupId: result = static_cast<Bits>(group_); break;
      case Op::ItemId: result = static_cast<Bits>(item); break;
      case Op::Variable:
      case Op::Get: result = operand(0); break;
      case Op::Set: value(operands[0], item) = operand(1); break;
      case Op::Extract: result = value(operands[0], item, static_cast<int>(attribute)); break;
      case Op::Insert:
        for (int lane = 0; lane < type.lanes; ++lane) value(id, item, lane) = value(operands[0], item, lane);
        value(id, item, static_cast<int>(attribute)) = operand(1);
        break;
      case Op::Load:
      case Op::Store: access(id, item); break;
      case Op::PackFloats: {
        const auto rounded = [&](Bits bits) {
          return float_bits(static_cast<DType>(instruction.attribute), float_value(float32, bits));
        };
        result = rounded(operand(0)) | rounded(operand(1)) << 16;
        break;
      }
      case Op::StartCopy: start_copy(instruction, item); break;
      case Op::CommitCopies: copies_[static_cast<std::size_t>(item)].emplace_back(); break;
      case Op::AwaitCopies: await_copies(item, ir::MatrixAttribute::of(attribute).count); break;
      case Op::AtomicAdd:
      case Op::AtomicOr:
      case Op::AtomicSwap:
      case Op::AtomicMax: result = combine(instruction, operand(0), operand(1)); break;
      default: result = compute(op, kernel_[operands[0]].type.dtype, type.dtype, operand(0), operand(1), operand(2));
    }
  }

  void access(ValueId id, int item) {
    const auto& [op, type, operands, attribute] = kernel_[id];
    const bool is_store = op == Op::Store;
    const ValueId data = is_store ? operands[1] : id;
    const ValueId mask = operands[is_store ? 2 : 1];
    if (mask != ir::no_value && value(mask, item) == 0) {
      for (int lane = 0; lane < type.lanes; ++lane) value(id, item, lane) = poison(type.dtype);
      return;
    }
    const std::int64_t index = integer_value(kernel_[operands[0]].type.dtype, value(operands[0], item));
    const ir::Memory& memory = kernel_.memories[attribute];
    if (memory.space == ir::Space::Shared) {
      require(index >= 0 && index + type.lanes <= memory.element_count, "access outside the shared array");
      require(index % type.lanes == 0, "misaligned access");
      for (int lane = 0; lane < type.lanes; ++lane) {
        access_shared(shared_[attribute][static_cast<std::size_t>(index + lane)], is_store, item,
                      value(data, item, lane));
      }
      return;
    }

    const std::size_t size_bytes = itemsize(type.dtype);
    const std::size_t vector_bytes = size_bytes * static_cast<std::size_t>(type.lanes);
    const Address base = arguments_[static_cast<std::size_t>(memory.argument_slot)];
    Allocation& allocation = memory_.nearest(base);
    std::size_t offset = allocation.offset_of(base + static_cast<Address>(index) * size_bytes, vector_bytes);
    require(offset % vector_bytes == 0, "misaligned access");
    // The later lanes of a load may lie in the padding.
    require(is_store || allocation.writer[offset] != 0, "an element was never written");
    for (int lane = 0; lane < type.lanes; ++lane, offset += size_bytes) {
      Bits& bits = value(data, item, lane);
      if (is_store) {
        const bool is_same = std::memcmp(&allocation.bytes[offset], &bits, size_bytes) == 0;
        require(allocation.writer[offset] != memory_.turn || is_same, "an element is written twice");
        std::fill_n(&allocation.writer[offset], size_bytes, memory_.turn);
        std::memcpy(&allocation.bytes[offset], &bits, size_bytes);
      } else {
        bits = 0;
        std::memcpy(&bits, &allocation.bytes[offset], size_bytes);
      }
    }
  }

  /// Returns the old value.
  Bits combine(const Instruction& instruction, Bits index, Bits given) {
    const DType dtype = instruction.type.dtype;
    const auto combined = [&](Bits bits) {
      if (instruction.op == Op::AtomicAdd) return compute(Op::Add, dtype, dtype, bits, given, 0);
      if (instruction.op == Op::AtomicOr) return bits | given;
      if (instruction.op == Op::AtomicSwap) return given;
      return compute(Op::Less, dtype, bool_, bits, given, 0) != 0 ? given : bits;
    };
    if (kernel_.memories[instruction.attribute].space == ir::Space::Shared) {
      require(index < shared_[instruction.attribute].size(), "access outside the shared array");
      SharedElement& element = shared_[instruction.attribute][index];
      const bool had_only_atomics = element.writer == SharedElement::nobody || element.writer == SharedElement::several;
      require(had_only_atomics && element.reader == SharedElement::nobody, "race with an atomic of shared memory");
      require(element.value.has_value(), "read of unwritten shared memory");
      const Bits old = element.value.value_or(0);
      element = {combined(old), SharedElement::several};
      return old;
    }
    const Address base = arguments_[static_cast<std::size_t>(kernel_.memories[instruction.attribute].argument_slot)];
    Allocation& allocation = memory_.nearest(base);
    const std::size_t offset = allocation.offset_of(base + index * itemsize(dtype), itemsize(dtype));
    require(allocation.writer[offset] != 0, "an element was never written");
    Bits bits = 0;
    std::memcpy(&bits, &allocation.bytes[offset], itemsize(dtype));
    const Bits updated = combined(bits);
    std::memcpy(&allocation.bytes[offset], &updated, itemsize(dtype));
    return bits;
  }

  SharedElement& shared_element(std::size_t memory, std::int64_t index) {
    require(index >= 0 && index < kernel_.memories[memory].element_count, "access outside the shared array");
    return shared_[memory][static_cast<std::size_t>(index)];
  }

  std::int64_t index_in(ValueId id, int item) { return integer_value(kernel_[id].type.dtype, value(id, item)); }

  void start_copy(const Instruction& copy, int item) {
    const auto attribute = ir::MatrixAttribute::of(copy.attribute);
    const Address base = arguments_[static_cast<std::size_t>(kernel_.memories[attribute.source].argument_slot)];
    const Allocation& allocation = memory_.nearest(base);
    const std::size_t offset =
        allocation.offset_of(base + 4 * static_cast<Address>(index_in(copy.operands[1], item)), 16);
    require(offset % 16 == 0 && index_in(copy.operands[0], item) % 4 == 0, "misaligned access");
    for (std::size_t word = 0; word < 4; ++word) {
      Bits bits = 0;
      if (value(copy.operands[2], item) != 0) std::memcpy(&bits, &allocation.bytes[offset + 4 * word], 4);
      SharedElement& element =
          shared_element(attribute.memory, index_in(copy.operands[0], item) + static_cast<std::int64_t>(word));
      access_shared(element, true, item, bits);
      element.is_in_flight = true;
      copies_[static_cast<std::size_t>(item)].back().push_back(&element);
    }
  }

  void await_copies(int item, std::size_t pending) {
    // The last batch is the open one.
    for (auto& batches = copies_[static_cast<std::size_t>(item)]; batches.size() > pending + 1; batches.pop_front()) {
      for (SharedElement* element : batches.front()) {
        element->is_in_flight = false;
        element->writer = item;
      }
    }
  }

  /// A factor's element, from the byte where it starts in a shared array.
  Bits read_factor(const ir::MatrixAttribute& attribute, std::int64_t byte) {
    const auto size_bytes = static_cast<std::int64_t>(itemsize(kernel_.memories[attribute.memory].dtype));
    SharedElement& element = shared_element(attribute.memory, byte / size_bytes);
    Bits bits = 0;
    access_shared(element, false, SharedElement::several, bits);
    return bits >> (8 * (byte % size_bytes)) & ((Bits{1} << bit_width(attribute.factor)) - 1);
  }

  /// The line and the step of element `at` of an item's fragment of a factor.
  static std::pair<int, int> place_in_fragment(int item, int at, int in_word, bool is_right) {
    const int word = at / in_word;
    return {item % 32 / 4 + 8 * (is_right ? word / 2 : word % 2),
            (item % 4 + 4 * (is_right ? word % 2 : word / 2)) * in_word + at % in_word};
  }

  void load_fragment(ValueId id, int item) {
    const auto attribute = ir::MatrixAttribute::of(kernel_[id].attribute);
    const int size_bytes = static_cast<int>(itemsize(attribute.factor));
    const std::int64_t corner = index_in(kernel_[id].operands[0], item) *
                                static_cast<std::int64_t>(itemsize(kernel_.memories[attribute.memory].dtype));
    require(corner % 16 == 0, "misaligned access");
    require(value(kernel_[id].operands[0], item) == value(kernel_[id].operands[0], item / 32 * 32),
            "a fragment's index differs");
    for (int word = 0; word < 4; ++word) value(id, item, word) = 0;
    for (int at = 0; at < 16 / size_bytes; ++at) {
      auto [run, place] = place_in_fragment(item, at, 4 / size_bytes, attribute.is_right);
      if (attribute.transposed != 0) std::swap(run, place);
      const int offset = run * 16 * attribute.count + place * size_bytes;
      value(id, item, at * size_bytes / 4) |= read_factor(attribute, corner + offset) << (at * size_bytes % 4 * 8);
    }
  }

  /// Lines of a factor, each with its steps.
  using Factor = std::vector<std::vector<double>>;

  static double number_of(DType factor, Bits bits) {
    return factor == int8 ? static_cast<double>(integer_value(int8, bits)) : float_value(factor, bits);
  }

  Factor fragment_of(ValueId id, int first_item, DType factor, bool is_right, int first_word = 0) {
    const int in_word = 4 / static_cast<int>(itemsize(factor));
    Factor lines(16, std::vector<double>(static_cast<std::size_t>(8 * in_word)));
    for (int item = first_item; item < first_item + 32; ++item) {
      for (int at = 0; at < 4 * in_word; ++at) {
        const auto [line, step] = place_in_fragment(item, at, in_word, is_right);
        const Bits bits = value(id, item, first_word + at / in_word) >> (at % in_word * bit_width(factor)) &
                          ((Bits{1} << bit_width(factor)) - 1);
        lines[static_cast<std::size_t>(line)][static_cast<std::size_t>(step)] = number_of(factor, bits);
      }
    }
    return lines;
  }

  /// Of four subgroups, with four fragments each.
  Factor fragments_of(ValueId id, int first_item, DType factor) {
    Factor lines(64);
    for (int part = 0; part < 16; ++part) {
      auto line = lines.begin() + std::ptrdiff_t{16} * (part / 4);
      for (const std::vector<double>& steps :
           fragment_of(id, first_item + part / 4 * 32, factor, false, part % 4 * 4)) {
        line->insert(line->end(), steps.begin(), steps.end());
        ++line;
      }
    }
    return lines;
  }

  void multiply_doubles(ValueId id, int item) {
    const auto [left, right, before] = kernel_[id].operands;
    for (int lane = 0; lane < 8; ++lane) {
      double sum = float_value(float64, value(before, item, lane));
      for (int step = 0; step < 4; ++step) {
        sum = std::fma(
            float_value(float64, value(left, item / 4 * 4 + step, lane / 2 % 2)),
            float_value(float64, value(right, item / 32 * 32 + (item % 4 * 2 + lane % 2) * 4 + step, lane / 4)), sum);
      }
      value(id, item, lane) = float_bits(float64, sum);
    }
  }

  Factor blocks_at(const ir::MatrixAttribute& attribute, std::int64_t first_word, int line_count, bool is_transposed) {
    require(first_word % 256 == 0, "misaligned access");
    Factor lines(static_cast<std::size_t>(line_count));
    for (int line = 0; line < line_count; ++line) {
      for (int step = 0; step < 64; ++step) {
        const auto [run, place] = is_transposed ? std::pair(step, line % 64) : std::pair(line % 64, step);
        const int offset = line / 64 * 8192 + run * 128 + (2 * place ^ run % 8 * 16);
        lines[static_cast<std::size_t>(line)].push_back(
            number_of(attribute.factor, read_factor(attribute, 4 * first_word + offset)));
      }
    }
    return lines;
  }

  /// Each 16 steps are added exactly, and rounded once.
  void multiply(ValueId id, int first_item, const Factor& left, const Factor& right) {
    const Instruction& product = kernel_[id];
    for (int item = 0; item < 2 * std::ssize(left); ++item) {
      for (int lane = 0; lane < product.type.lanes; ++lane) {
        const int row = item / 32 * 16 + item % 32 / 4 + lane / 2 % 2 * 8;
        const int column = lane / 4 * 8 + item % 4 * 2 + lane % 2;
        const std::vector<double>& a = left[static_cast<std::size_t>(row)];
        const std::vector<double>& b = right[static_cast<std::size_t>(column)];
        Bits sum = value(product.operands[2], first_item + item, lane);
        for (std::ptrdiff_t step = 0; step < std::ssize(a); step += 16) {
          const double part = std::inner_product(a.begin() + step, a.begin() + step + 16, b.begin() + step, 0.0);
          sum = product.type.dtype == int32
                    ? integer_bits(int32, integer_value(int32, sum) + static_cast<std::int64_t>(part))
                    : float_bits(float32, float_value(float32, sum) + part);
        }
        value(id, first_item + item, lane) = sum;
      }
    }
  }

  void run_matrix_op(ValueId id, const Items& items) {
    if (items.empty()) return;
    require(std::ssize(items) == kernel_.group_size, "only some items reach a matrix instruction");
    const auto& [op, type, operands, bits] = kernel_[id];
    const auto attribute = ir::MatrixAttribute::of(bits);
    for (const int item : items) {
      if (op == Op::LoadFragment) load_fragment(id, item);
      if (op == Op::MultiplyFragments && attribute.factor == float64) {
        multiply_doubles(id, item);
      } else if (op == Op::MultiplyFragments && item % 32 == 0)
        multiply(id, item, fragment_of(operands[0], item, attribute.factor, false),
                 fragment_of(operands[1], item, attribute.factor, true));
      if (op == Op::StartProduct && item % 128 == 0) {
        multiply(id, item,
                 kernel_[operands[0]].type.lanes > 1
                     ? fragments_of(operands[0], item, attribute.factor)
                     : blocks_at(attribute, index_in(operands[0], item), 64, (attribute.transposed & 1) != 0),
                 blocks_at(attribute, index_in(operands[1], item), 2 * type.lanes, (attribute.transposed & 2) != 0));
      }
      for (int lane = 0; op == Op::FinishProduct && lane < type.lanes; ++lane)
        value(id, item, lane) = value(operands[0], item, lane);
    }
  }

  static void access_shared(SharedElement& element, bool is_store, int item, Bits& bits) {
    const auto is_alone = [&](int other) { return other == SharedElement::nobody || other == item; };
    require(is_alone(element.writer) && !element.is_in_flight, "race with a write of shared memory");
    if (is_store) {
      require(is_alone(element.reader), "race with a read of shared memory");
      element.value = bits;
      element.writer = item;
    } else {
      require(element.value.has_value(), "read of unwritten shared memory");
      bits = *element.value;
      element.reader = is_alone(element.reader) ? item : SharedElement::several;
    }
  }

  const ir::Kernel& kernel_;
  std::span<const std::uint64_t> arguments_;
  DeviceMemory& memory_;
  int subgroup_size_;
  std::int64_t group_ = 0;
  /// For each instruction, by lane and then by item.
  std::vector<std::vector<Bits>> values_;
  std::vector<std::vector<SharedElement>> shared_;
  /// For each item, its batches of unfinished copies.
  std::vector<std::deque<std::vector<SharedElement*>>> copies_;
};

}  // namespace

void run_groups(const ir::Kernel& kernel, std::int64_t group_count, std::span<const std::uint64_t> arguments,
                DeviceMemory& memory, int subgroup_size) {
  GroupRunner runner(kernel, arguments, memory, subgroup_size);
  for (std::int64_t group = 0; group < group_count; ++group) runner.run(group);
}

}  // namespace tenure::testing
