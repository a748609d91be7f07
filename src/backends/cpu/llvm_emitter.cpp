#include "backends/cpu/llvm_emitter.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <set>
#include <vector>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"

namespace tenure::cpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::ValueId;

/// For Arm, LLVM converts a vector of 64-bit integers to `float` by way of `double`, and so rounds twice.
#if defined(__aarch64__)
constexpr bool rounds_vectors_twice = true;
#else
constexpr bool rounds_vectors_twice = false;
#endif

std::size_t array_bytes(const ir::Memory& memory) {
  return static_cast<std::size_t>(
      round_up(memory.element_count * static_cast<std::int64_t>(itemsize(memory.dtype)), 64));
}

std::string with_lanes(const std::string& element, int lanes) {
  return lanes == 1 ? element : formatted("<{} x {}>", lanes, element);
}

std::string type_name(Type type) {
  if (is_float(type.dtype)) return with_lanes(type.dtype == float32 ? "float" : "double", type.lanes);
  return with_lanes(formatted("i{}", type.dtype == bool_ ? 1 : bit_width(type.dtype)), type.lanes);
}

/// How the name of an overloaded intrinsic spells a type.
std::string mangled(Type type) {
  const std::string element = is_float(type.dtype) ? formatted("f{}", bit_width(type.dtype)) : type_name({type.dtype});
  return type.lanes == 1 ? element : formatted("v{}{}", type.lanes, element);
}

std::string vector_literal(Type type, const std::function<std::string(int)>& lane_text) {
  if (type.lanes == 1) return lane_text(0);
  const std::string element = type_name({type.dtype});
  std::string text;
  for (int lane = 0; lane < type.lanes; ++lane) text += (lane == 0 ? "<" : ", ") + element + " " + lane_text(lane);
  return text + ">";
}

std::string constant_text(Type type, Bits bits) {
  if (bits == 0 && type.lanes > 1) return "zeroinitializer";
  // LLVM spells a float as the bits of the double that equals it.
  std::string text = is_float(type.dtype) ? formatted("0x{:016X}", std::bit_cast<Bits>(float_value(type.dtype, bits)))
                                          : formatted("{}", integer_value(type.dtype, bits));
  return vector_literal(type, [&](int) { return text; });
}

/// The spelling for floats, for signed integers, and for the rest.
const char* by_kind(DType dtype, const char* floating, const char* signed_integer, const char* unsigned_integer) {
  return is_float(dtype) ? floating : is_signed(dtype) ? signed_integer : unsigned_integer;
}

const char* binary_mnemonic(Op op, DType dtype) {
  switch (op) {
    case Op::Add: return by_kind(dtype, "fadd", "add", "add");
    case Op::Sub: return by_kind(dtype, "fsub", "sub", "sub");
    case Op::Mul: return by_kind(dtype, "fmul", "mul", "mul");
    case Op::Div: return by_kind(dtype, "fdiv", "sdiv", "udiv");
    case Op::And: return "and";
    case Op::Or: return "or";
    case Op::Xor: return "xor";
    case Op::Shl: return "shl";
    case Op::Shr: return is_signed(dtype) ? "ashr" : "lshr";
    case Op::Equal: return by_kind(dtype, "fcmp oeq", "icmp eq", "icmp eq");
    case Op::NotEqual: return by_kind(dtype, "fcmp une", "icmp ne", "icmp ne");
    case Op::Less: return by_kind(dtype, "fcmp olt", "icmp slt", "icmp ult");
    case Op::LessEqual: return by_kind(dtype, "fcmp ole", "icmp sle", "icmp ule");
    default: broken(formatted("the LLVM emitter cannot translate {}", ir::op_name(op)));
  }
}

const char* conversion_mnemonic(DType from, DType to) {
  if (is_float(from)) return by_kind(to, itemsize(to) > itemsize(from) ? "fpext" : "fptrunc", "fptosi", "fptoui");
  if (is_float(to)) return is_signed(from) ? "sitofp" : "uitofp";
  if (from == bool_ || itemsize(to) > itemsize(from)) return is_signed(from) ? "sext" : "zext";
  return itemsize(to) < itemsize(from) ? "trunc" : "bitcast";
}

const char* atomic_mnemonic(Op op, DType dtype) {
  switch (op) {
    case Op::AtomicAdd: return is_float(dtype) ? "fadd" : "add";
    case Op::AtomicMin: return is_signed(dtype) ? "min" : "umin";
    case Op::AtomicMax: return is_signed(dtype) ? "max" : "umax";
    case Op::AtomicAnd: return "and";
    case Op::AtomicOr: return "or";
    case Op::AtomicXor: return "xor";
    default: return "xchg";
  }
}

std::size_t mask_position(const Instruction& access) { return access.op == Op::Load ? 1 : 2; }
ValueId mask_of(const Instruction& access) { return access.operands[mask_position(access)]; }

Instruction unmasked(Instruction access) {
  access.operands[mask_position(access)] = ir::no_value;
  return access;
}

/// When LLVM inlines the body, it overlooks a vector of addresses, and may take a gather or a scatter to touch none of
/// the `noalias` parameters. It would then move the memory's plain accesses past that one.
bool may_be_noalias(const ir::Kernel& kernel, std::size_t memory) {
  const auto has_access = [&](bool by_lanes) {
    return std::ranges::any_of(kernel.code, [&](const Instruction& each) {
      return ir::op_class(each.op) == ir::OpClass::Memory && each.op != Op::Prefetch && each.attribute == memory &&
             (kernel[each.operands[0]].type.lanes > 1) == by_lanes;
    });
  };
  return kernel.memories[memory].space == ir::Space::Input || !has_access(true) || !has_access(false);
}

class Emitter {
 public:
  Emitter(const ir::Kernel& kernel, const ir::Target& target) : kernel_(kernel), target_(target) {}

  std::string run() {
    ensure(kernel_.group_size == 1, "the CPU runs one item a group");
    for (const Instruction& instruction : kernel_.code) names_.push_back(translate(instruction));
    // Non-temporal stores are weakly ordered, so a fence must make them visible before the task is reported as done.
    if (std::ranges::any_of(kernel_.memories, &ir::Memory::bypasses_cache)) statement("fence seq_cst");

    // The body takes its memories as parameters, because only a parameter can be `noalias`.
    std::string parameters = "ptr noalias %arguments, i64 %group";
    std::string addresses;
    std::size_t scratch_offset = 0;
    for (std::size_t id = 0; id < kernel_.memories.size(); ++id) {
      const ir::Memory& memory = kernel_.memories[id];
      parameters += formatted(", ptr {}%m{}", may_be_noalias(kernel_, id) ? "noalias " : "", id);
      if (memory.space == ir::Space::Shared) {
        addresses += formatted("  %m{} = getelementptr i8, ptr %scratch, i64 {}\n", id, scratch_offset);
        scratch_offset += array_bytes(memory);
      } else {
        addresses += formatted("  %a{0} = getelementptr i64, ptr %arguments, i64 {1}\n  %m{0} = load ptr, ptr %a{0}\n",
                               id, memory.argument_slot);
      }
    }
    return formatted(
        "{}\n\ndefine internal void @body({}) alwaysinline #0 {{\n{}{}  ret void\n}}\n\n"
        "define void @{}(ptr %arguments, i64 %group, ptr %scratch) #0 {{\n{}  call void @body({})\n  ret void\n}}\n\n"
        "attributes #0 = {{ nounwind \"no-builtins\" \"prefer-vector-width\"=\"512\" }}\n!0 = !{{i32 1}}\n",
        joined(declarations_, "\n"), parameters, entry_, body_, kernel_symbol, addresses, parameters);
  }

 private:
  struct Argument {
    std::string type;
    std::string value;
  };

  struct OpenBlock {
    std::string label;
    bool has_else = false;
  };

  const std::string& name(ValueId id) const { return names_[static_cast<std::size_t>(id)]; }
  Argument argument(ValueId id) const { return {type_name(kernel_[id].type), name(id)}; }
  std::string typed(ValueId id) const { return type_name(kernel_[id].type) + " " + name(id); }
  std::string fresh_name() { return formatted("v{}", name_count_++); }
  void statement(const std::string& text) { body_ += "  " + text + "\n"; }

  std::string define(const std::string& expression) {
    std::string result = "%" + fresh_name();
    statement(result + " = " + expression);
    return result;
  }

  std::string call(const std::string& result_type, const std::string& intrinsic,
                   const std::vector<Argument>& arguments) {
    std::vector<std::string> types;
    std::vector<std::string> values;
    for (const Argument& given : arguments) {
      types.push_back(given.type);
      values.push_back(given.type + " " + given.value);
    }
    declarations_.insert(formatted("declare {} @llvm.{}({})", result_type, intrinsic, joined(types)));
    const std::string text = formatted("call {} @llvm.{}({})", result_type, intrinsic, joined(values));
    if (result_type != "void") return define(text);
    statement(text);
    return "";
  }

  std::string math_intrinsic(const char* function, const Instruction& instruction) {
    std::vector<Argument> arguments;
    for (const ValueId operand : instruction.operands) {
      if (operand != ir::no_value) arguments.push_back(argument(operand));
    }
    return call(type_name(instruction.type), formatted("{}.{}", function, mangled(instruction.type)), arguments);
  }

  std::string shuffle(const std::string& vector, Type type, const std::function<int(int)>& source_lane) {
    const Type mask{int32, type.lanes};
    return define(formatted("shufflevector {0} {1}, {0} undef, {2} {3}", type_name(type), vector, type_name(mask),
                            vector_literal(mask, [&](int lane) { return std::to_string(source_lane(lane)); })));
  }

  std::string translate(const Instruction& instruction) {
    switch (ir::op_class(instruction.op)) {
      case ir::OpClass::Source: return source(instruction);
      case ir::OpClass::Lanes: return lanes(instruction);
      case ir::OpClass::Memory: return access(instruction);
      case ir::OpClass::State: return state(instruction);
      case ir::OpClass::Control: control(instruction); return "";
      default: return elementwise(instruction);
    }
  }

  std::string source(const Instruction& instruction) {
    const Type type = instruction.type;
    switch (instruction.op) {
      case Op::Constant: return constant_text(type, instruction.attribute);
      case Op::Argument: {
        const std::string slot = define(formatted("getelementptr i64, ptr %arguments, i64 {}", instruction.attribute));
        return define(formatted("load {}, ptr {}", type_name(type), slot));
      }
      case Op::GroupId:
        return define(formatted("{} i64 %group to {}", conversion_mnemonic(int64, type.dtype), type_name(type)));
      case Op::ItemId: return "0";
      default: return vector_literal(type, [](int lane) { return std::to_string(lane); });
    }
  }

  std::string elementwise(const Instruction& instruction) {
    const auto [a, b, c] = instruction.operands;
    const Type type = instruction.type;
    const DType from = kernel_[a].type.dtype;
    switch (instruction.op) {
      case Op::Neg:
        return define(is_float(from) ? "fneg " + typed(a)
                                     : formatted("sub {} zeroinitializer, {}", type_name(type), name(a)));
      case Op::Not: return define(formatted("xor {}, {}", typed(a), constant_text(type, integer_bits(from, -1))));
      case Op::FloatAbs: return math_intrinsic("fabs", instruction);
      case Op::Sqrt: return math_intrinsic("sqrt", instruction);
      case Op::Fma: return math_intrinsic("fma", instruction);
      case Op::Floor: return math_intrinsic("floor", instruction);
      case Op::Ceil: return math_intrinsic("ceil", instruction);
      case Op::Trunc: return math_intrinsic("trunc", instruction);
      case Op::Select: return define(formatted("select {}, {}, {}", typed(a), typed(b), typed(c)));
      case Op::Bitcast: return define(formatted("bitcast {} to {}", typed(a), type_name(type)));
      case Op::HalfToFloat: {
        const std::string half = with_lanes("half", type.lanes);
        const std::string value = define(formatted("bitcast {} to {}", typed(a), half));
        const std::string widened = define(formatted("fpext {} {} to {}", half, value, type_name(type)));
        // The fence emits no instruction. Without it LLVM compares the halves instead, which most processors do one
        // lane at a time.
        return call(type_name(type), "arithmetic.fence." + mangled(type), {{type_name(type), widened}});
      }
      case Op::FloatToHalf: {
        const std::string half = with_lanes("half", type.lanes);
        const std::string value = define(formatted("fptrunc {} to {}", typed(a), half));
        return define(formatted("bitcast {} {} to {}", half, value, type_name(type)));
      }
      case Op::Convert: {
        if (rounds_vectors_twice && type.lanes > 1 && type.dtype == float32 && (from == int64 || from == uint64))
          return convert_each_lane(a, type);
        std::string result =
            define(formatted("{} {} to {}", conversion_mnemonic(from, type.dtype), typed(a), type_name(type)));
        // Converting an out-of-range float gives poison. Freeze it, so that such a lane, which may be unused, cannot
        // affect values that depend on the whole vector.
        return is_float(from) && !is_float(type.dtype) ? define(formatted("freeze {} {}", type_name(type), result))
                                                       : result;
      }
      default: {
        const char* mnemonic = binary_mnemonic(instruction.op, from);
        return define(formatted("{} {}, {}", mnemonic, typed(a), name(b)));
      }
    }
  }

  std::string convert_each_lane(ValueId vector, Type to) {
    const DType from = kernel_[vector].type.dtype;
    const std::string element = type_name({to.dtype});
    std::string result = "undef";
    for (int lane = 0; lane < to.lanes; ++lane) {
      const std::string one = define(formatted("extractelement {}, i32 {}", typed(vector), lane));
      const std::string converted =
          define(formatted("{} {} {} to {}", conversion_mnemonic(from, to.dtype), type_name({from}), one, element));
      result = define(formatted("insertelement {} {}, {} {}, i32 {}", type_name(to), result, element, converted, lane));
    }
    return result;
  }

  std::string lanes(const Instruction& instruction) {
    const ValueId a = instruction.operands[0];
    const Type type = instruction.type;
    const int attribute = static_cast<int>(instruction.attribute);
    switch (instruction.op) {
      case Op::Splat:
        return shuffle(define(formatted("insertelement {} undef, {}, i32 0", type_name(type), typed(a))), type,
                       [](int) { return 0; });
      case Op::Extract: return define(formatted("extractelement {}, i32 {}", typed(a), attribute));
      case Op::Insert:
        return define(formatted("insertelement {}, {}, i32 {}", typed(a), typed(instruction.operands[1]), attribute));
      case Op::AnyLane: return call("i1", "vector.reduce.or." + mangled(kernel_[a].type), {argument(a)});
      case Op::BitcastLanes: return define(formatted("bitcast {} to {}", typed(a), type_name(type)));
      case Op::LanesXor: return shuffle(name(a), type, [&](int lane) { return lane ^ attribute; });
      default: return shuffle(name(a), type, [&](int lane) { return lane < attribute ? lane : lane - attribute; });
    }
  }

  std::string access(const Instruction& instruction) {
    const ValueId index = instruction.operands[0];
    const Type type = instruction.type;
    const int index_lanes = kernel_[index].type.lanes;
    const Argument address{with_lanes("ptr", index_lanes),
                           define(formatted("getelementptr {}, ptr %m{}, {}", type_name({type.dtype}),
                                            instruction.attribute, typed(index)))};
    if (ir::is_atomic(instruction.op)) return atomic(instruction, address.value);
    // The arguments mean: for reading, into every cache level, data rather than instructions.
    if (instruction.op == Op::Prefetch)
      return call("void", "prefetch.p0", {address, {"i32", "0"}, {"i32", "3"}, {"i32", "1"}});
    const std::size_t size_bytes = itemsize(type.dtype) * static_cast<std::size_t>(type.lanes);
    if (instruction.op == Op::Store && kernel_.memories[instruction.attribute].bypasses_cache && index_lanes == 1 &&
        size_bytes >= 16) {
      store_non_temporal(instruction, address, std::min<std::size_t>(size_bytes, 64));
      return "";
    }
    if (mask_of(instruction) == ir::no_value || type.lanes == 1) return load_or_store(instruction, address);
    if (index_lanes > 1 && target_.slow_gathers) return whole_or_part(instruction, address);
    if (instruction.op == Op::Load || target_.cheap_masks) return load_or_store(instruction, address);
    return index_lanes == 1 ? whole_or_part(instruction, address) : scatter_without_branches(instruction, address);
  }

  std::string all_lanes(ValueId mask) {
    return call("i1", "vector.reduce.and." + mangled(kernel_[mask].type), {argument(mask)});
  }

  /// A masked access that first tests whether all lanes are active, as they usually are, and then needs no mask.
  std::string whole_or_part(const Instruction& access, const Argument& address) {
    const std::string label = fresh_name();
    statement(formatted("br i1 {0}, label %{1}.whole, label %{1}.part", all_lanes(mask_of(access)), label));
    start_block(label + ".whole");
    const std::string whole = load_or_store(unmasked(access), address);
    statement(formatted("br label %{}.end", label));
    start_block(label + ".part");
    const std::string part = load_or_store(access, address);
    statement(formatted("br label %{}.end", label));
    start_block(label + ".end");
    if (access.op == Op::Store) return "";
    return define(formatted("phi {0} [{1}, %{3}.whole], [{2}, %{3}.part]", type_name(access.type), whole, part, label));
  }

  /// A gather or scatter without a mask, as one scalar access for each lane. The lanes go in order, as a scatter's do.
  std::string access_each_lane(const Instruction& access) {
    const ValueId index = access.operands[0];
    const std::string element = type_name({access.type.dtype});
    const std::size_t alignment = itemsize(access.type.dtype);
    const auto lane_of = [&](ValueId vector, int lane) {
      return type_name({kernel_[vector].type.dtype}) + " " +
             define(formatted("extractelement {}, i32 {}", typed(vector), lane));
    };
    std::string loaded = "undef";
    for (int lane = 0; lane < access.type.lanes; ++lane) {
      const std::string address =
          define(formatted("getelementptr {}, ptr %m{}, {}", element, access.attribute, lane_of(index, lane)));
      if (access.op == Op::Store) {
        statement(formatted("store {}, ptr {}, align {}", lane_of(access.operands[1], lane), address, alignment));
        continue;
      }
      const std::string one = define(formatted("load {}, ptr {}, align {}", element, address, alignment));
      loaded =
          define(formatted("insertelement {} {}, {} {}, i32 {}", type_name(access.type), loaded, element, one, lane));
    }
    return access.op == Op::Load ? loaded : "";
  }

  /// LLVM would expand a masked scatter into a data-dependent branch for each lane. Instead, inactive lanes store to a
  /// dummy stack slot.
  std::string scatter_without_branches(const Instruction& store, const Argument& addresses) {
    ensure(!target_.slow_gathers, "a scatter lane by lane would compute its own addresses");
    const std::string sink = stack_slot({store.type.dtype});
    const Type offsets{int64, store.type.lanes};
    const std::string sinks =
        define(formatted("getelementptr i8, ptr {}, {} zeroinitializer", sink, type_name(offsets)));
    const std::string chosen = define(
        formatted("select {0}, {1} {2}, {1} {3}", typed(store.operands[2]), addresses.type, addresses.value, sinks));
    return load_or_store(unmasked(store), {addresses.type, chosen});
  }

  /// A non-temporal store. That needs a whole, aligned vector, so any other falls back to a plain store.
  void store_non_temporal(const Instruction& store, const Argument& address, std::size_t alignment) {
    const auto [index, value, mask] = store.operands;
    const std::string bits = define(formatted("ptrtoint ptr {} to i64", address.value));
    std::string can = define(formatted("icmp eq i64 {}, 0", define(formatted("and i64 {}, {}", bits, alignment - 1))));
    if (mask != ir::no_value) can = define(formatted("and i1 {}, {}", can, all_lanes(mask)));
    const std::string label = fresh_name();
    statement(formatted("br i1 {0}, label %{1}.past, label %{1}.plain", can, label));
    start_block(label + ".past");
    statement(formatted("store {}, ptr {}, align {}, !nontemporal !0", typed(value), address.value, alignment));
    statement(formatted("br label %{}.end", label));
    start_block(label + ".plain");
    // These fences cost nothing. Without them LLVM may merge the two stores into a plain one.
    const std::string fence = "fence syncscope(\"singlethread\") release";
    statement(fence);
    load_or_store(store, address);
    statement(fence);
    statement(formatted("br label %{}.end", label));
    start_block(label + ".end");
  }

  std::string load_or_store(const Instruction& instruction, const Argument& address) {
    const bool is_load = instruction.op == Op::Load;
    const ValueId mask = mask_of(instruction);
    const Type type = instruction.type;
    const std::string vector = formatted("<{} x {}>", type.lanes, type_name({type.dtype}));
    const std::size_t alignment = itemsize(type.dtype);
    const int index_lanes = kernel_[instruction.operands[0]].type.lanes;
    if (mask == ir::no_value && index_lanes == 1) {
      if (is_load) return define(formatted("load {}, ptr {}, align {}", type_name(type), address.value, alignment));
      statement(formatted("store {}, ptr {}, align {}", typed(instruction.operands[1]), address.value, alignment));
      return "";
    }
    if (mask == ir::no_value && target_.slow_gathers) return access_each_lane(instruction);

    // The masked intrinsics take only vectors, so a scalar passes as a vector of one.
    const auto as_vector = [&](const Argument& scalar) -> Argument {
      if (type.lanes > 1) return scalar;
      const std::string wrapped = formatted("<1 x {}>", scalar.type);
      return {wrapped, define(formatted("bitcast {} {} to {}", scalar.type, scalar.value, wrapped))};
    };
    const Type mask_type{bool_, type.lanes};
    const Argument active =
        as_vector({type_name(mask_type), mask == ir::no_value ? constant_text(mask_type, 1) : name(mask)});
    const Argument aligned{"i32", std::to_string(alignment)};
    const std::string overload = formatted("v{}{}.{}", type.lanes, mangled({type.dtype}),
                                           index_lanes == 1 ? "p0" : formatted("v{}p0", index_lanes));
    if (!is_load) {
      return call("void", (index_lanes == 1 ? "masked.store." : "masked.scatter.") + overload,
                  {as_vector(argument(instruction.operands[1])), address, aligned, active});
    }
    std::string loaded = call(vector, (index_lanes == 1 ? "masked.load." : "masked.gather.") + overload,
                              {address, aligned, active, {vector, "zeroinitializer"}});
    return type.lanes > 1 ? loaded : define(formatted("extractelement {} {}, i32 0", vector, loaded));
  }

  std::string atomic(const Instruction& instruction, const std::string& address) {
    const auto [index, value, expected] = instruction.operands;
    if (instruction.op != Op::AtomicCas) {
      return define(formatted("atomicrmw {} ptr {}, {} monotonic",
                              atomic_mnemonic(instruction.op, instruction.type.dtype), address, typed(value)));
    }
    const std::string outcome =
        define(formatted("cmpxchg ptr {}, {}, {} monotonic monotonic", address, typed(expected), typed(value)));
    return define(formatted("extractvalue {{ {}, i1 }} {}, 0", type_name(instruction.type), outcome));
  }

  /// Only an `alloca` in the entry block is promoted to registers.
  std::string stack_slot(Type type) {
    std::string slot = "%" + fresh_name();
    entry_ += formatted("  {} = alloca {}\n", slot, type_name(type));
    return slot;
  }

  std::string state(const Instruction& instruction) {
    const ValueId first = instruction.operands[0];
    if (instruction.op == Op::Get)
      return define(formatted("load {}, ptr {}", type_name(instruction.type), name(first)));
    if (instruction.op == Op::Set) {
      statement(formatted("store {}, ptr {}", typed(instruction.operands[1]), name(first)));
      return "";
    }
    std::string variable = stack_slot(instruction.type);
    statement(formatted("store {}, ptr {}", typed(first), variable));
    return variable;
  }

  void start_block(const std::string& label) { body_ += label + ":\n"; }

  void branch(ValueId condition, const std::string& otherwise) {
    const std::string next = fresh_name();
    statement(formatted("br {}, label %{}, label %{}", typed(condition), next, otherwise));
    start_block(next);
  }

  void control(const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::Barrier) return;
    if (op == Op::If || op == Op::Loop) open_blocks_.push_back({fresh_name()});
    const OpenBlock block = open_blocks_.back();
    const std::string end = block.label + ".end";
    switch (op) {
      case Op::If: return branch(instruction.operands[0], block.label + ".else");
      case Op::BreakUnless: return branch(instruction.operands[0], end);
      case Op::Else:
        open_blocks_.back().has_else = true;
        statement("br label %" + end);
        return start_block(block.label + ".else");
      case Op::Loop: statement("br label %" + block.label); return start_block(block.label);
      case Op::EndIf:
        if (!block.has_else) control({Op::Else});
        statement("br label %" + end);
        break;
      default: statement("br label %" + block.label); break;
    }
    start_block(end);
    open_blocks_.pop_back();
  }

  const ir::Kernel& kernel_;
  const ir::Target& target_;
  /// For each instruction, the register or literal that holds its value.
  std::vector<std::string> names_;
  std::vector<OpenBlock> open_blocks_;
  std::set<std::string> declarations_;
  std::string entry_;
  std::string body_;
  int name_count_ = 0;
};

}  // namespace

std::size_t scratch_bytes(const ir::Kernel& kernel) {
  std::size_t total = 0;
  for (const ir::Memory& memory : kernel.memories) total += array_bytes(memory);
  return total;
}

std::string emit_llvm(const ir::Kernel& kernel, const ir::Target& target) { return Emitter(kernel, target).run(); }

}  // namespace tenure::cpu
