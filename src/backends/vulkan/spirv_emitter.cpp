#include "backends/vulkan/spirv_emitter.hpp"

#include <spirv/unified1/GLSL.std.450.h>
#include <algorithm>
#include <bit>

#include "backends/vulkan/arguments.hpp"
#include "backends/vulkan/spirv_arithmetic.hpp"
#include "backends/vulkan/spirv_control.hpp"
#include "backends/vulkan/spirv_matrix.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"

namespace tenure::vulkan {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::ValueId;
using Id = SpirvModule::Id;
using Words = SpirvModule::Words;

constexpr spv::StorageClass device_memory = spv::StorageClassPhysicalStorageBuffer;
constexpr Type word_pair = {uint32, 2};

spv::Op integer_atomic(Op op, DType dtype) {
  switch (op) {
    case Op::AtomicAdd: return spv::OpAtomicIAdd;
    case Op::AtomicMin: return is_signed(dtype) ? spv::OpAtomicSMin : spv::OpAtomicUMin;
    case Op::AtomicMax: return is_signed(dtype) ? spv::OpAtomicSMax : spv::OpAtomicUMax;
    case Op::AtomicAnd: return spv::OpAtomicAnd;
    case Op::AtomicOr: return spv::OpAtomicOr;
    case Op::AtomicXor: return spv::OpAtomicXor;
    default: return spv::OpAtomicExchange;
  }
}

class Emitter {
 public:
  Emitter(const ir::Kernel& kernel, const Abilities& abilities)
      : kernel_(kernel), abilities_(abilities), layout_(kernel, abilities.push_bytes) {}

  std::string run() {
    push_constants_ =
        module_.global(spv::StorageClassPushConstant, module_.word_block_type(layout_.push_constant_count()));
    if (layout_.overflows())
      overflow_ = joined_words(pushed_word(layout_.pushed_count()), pushed_word(layout_.pushed_count() + 1));
    if (has_matrices_)
      barrier_semantics_ |= spv::MemorySemanticsMakeAvailableMask | spv::MemorySemanticsMakeVisibleMask;
    find_item();
    for (std::size_t id = 0; id < kernel_.memories.size(); ++id) declare_memory(id);
    for (const Instruction& instruction : kernel_.code) ids_.push_back(translate(instruction));
    set_modes();
    return module_.finish(entry_point);
  }

 private:
  struct BoundMemory {
    /// An address, or the variable of one of the kernel's own arrays.
    Id base = 0;
    /// The lanes of each element of such an array.
    int lanes = 1;
    spv::StorageClass storage = spv::StorageClassWorkgroup;
  };

  Id type(Type wanted) { return module_.type(wanted); }
  Id id_of(ValueId value) const { return ids_[static_cast<std::size_t>(value)]; }
  Id apply(Op op, DType dtype, const Words& operands) {
    return emit_primitive(module_, op, dtype, ir::is_comparison(op) ? bool_ : dtype, operands);
  }
  Id bitcast(Id x, DType from, DType to) { return emit_primitive(module_, Op::Bitcast, from, to, {x}); }

  /// The bits of a value, as an unsigned integer of 64 bits, and back.
  Id widened_bits(Id x, DType dtype) {
    return emit_conversion(module_, bitcast(x, dtype, unsigned_like(dtype)), unsigned_like(dtype), uint64);
  }
  Id from_bits(Id bits, DType bits_dtype, DType dtype) {
    return bitcast(emit_conversion(module_, bits, bits_dtype, unsigned_like(dtype)), unsigned_like(dtype), dtype);
  }

  void set_modes() {
    module_.set_mode(spv::ExecutionModeLocalSize, {static_cast<std::uint32_t>(kernel_.group_size), 1, 1});
    const auto ask = [&](bool is_offered, spv::Capability capability, spv::ExecutionMode mode, std::uint32_t width) {
      if (!is_offered) return;
      module_.require(capability);
      module_.set_mode(mode, {width});
    };
    const auto ask_all = [&](const Abilities::FloatModes& modes, std::uint32_t width) {
      ask(modes.keeps_subnormals, spv::CapabilityDenormPreserve, spv::ExecutionModeDenormPreserve, width);
      ask(modes.keeps_specials, spv::CapabilitySignedZeroInfNanPreserve, spv::ExecutionModeSignedZeroInfNanPreserve,
          width);
      ask(modes.rounds_to_nearest, spv::CapabilityRoundingModeRTE, spv::ExecutionModeRoundingModeRTE, width);
    };
    ask_all(abilities_.float32_modes, 32);
    if (abilities_.float16_conversions != 0 && module_.has_required(spv::CapabilityFloat16))
      ask_all({true, true, true}, 16);
    if (!module_.has_required(spv::CapabilityFloat64)) return;
    if (abilities_.float64 == 0) fail<DeviceError>("vulkan: this computation needs float64, which the device lacks");
    ask_all(abilities_.float64_modes, 64);
  }

  // Arguments and positions.

  Id pushed_word(std::uint32_t index) {
    const Id pointer =
        module_.value(spv::OpAccessChain, module_.pointer_type(spv::StorageClassPushConstant, type({uint32})),
                      {push_constants_, module_.word(0), module_.word(index)});
    return module_.value(spv::OpLoad, type({uint32}), {pointer});
  }

  Id argument_word(std::uint32_t index) {
    if (index < layout_.pushed_count()) return pushed_word(index);
    const Id pointer =
        pointer_at(overflow_, module_.constant({int64}, index - layout_.pushed_count()), uint32, {uint32});
    return module_.value(spv::OpLoad, type({uint32}), {pointer, spv::MemoryAccessAlignedMask, 4});
  }

  Id joined_words(Id low, Id high) {
    return module_.value(spv::OpBitcast, type({uint64}),
                         {module_.value(spv::OpCompositeConstruct, type(word_pair), {low, high})});
  }

  Id argument(std::size_t slot, DType dtype) {
    const std::uint32_t first = layout_.place_of(slot).first_word;
    const Id low = argument_word(first);
    if (itemsize(dtype) < 8) return from_bits(low, uint32, dtype);
    return from_bits(joined_words(low, argument_word(first + 1)), uint64, dtype);
  }

  /// Vulkan does not specify which items form a subgroup. So a kernel with shuffles derives its item id from the
  /// subgroup's id and the position within it.
  void find_item() {
    const auto is_exchange = [](const Instruction& each) { return ir::op_class(each.op) == ir::OpClass::Subgroup; };
    if (abilities_.shuffles == 0 || (!has_matrices_ && std::ranges::none_of(kernel_.code, is_exchange))) {
      item_ = module_.built_in(spv::BuiltInLocalInvocationIndex, {uint32});
      return;
    }
    module_.require(spv::CapabilityGroupNonUniform);
    const Id first = apply(Op::Mul, uint32, {module_.built_in(spv::BuiltInSubgroupId, {uint32}), subgroup_size()});
    item_ = apply(Op::Add, uint32, {first, module_.built_in(spv::BuiltInSubgroupLocalInvocationId, {uint32})});
  }

  Id subgroup_size() { return module_.word(static_cast<std::uint32_t>(abilities_.subgroup_size)); }

  Id group() {
    const Id all_axes = module_.built_in(spv::BuiltInWorkgroupId, {uint32, 3});
    return apply(Op::Add, uint32,
                 {pushed_word(0), module_.value(spv::OpCompositeExtract, type({uint32}), {all_axes, 0})});
  }

  /// A driver may drop a rounding whose result is widened again, and NVIDIA's does. So the bits are combined with a
  /// zero that it cannot foresee: the group's position along an axis that no dispatch uses.
  Id half_bits_of(Id single) {
    const Id half = module_.value(spv::OpFConvert, module_.factor_type(float16), {single});
    const Id all_axes = module_.built_in(spv::BuiltInWorkgroupId, {uint32, 3});
    const Id zero = module_.value(spv::OpCompositeExtract, type({uint32}), {all_axes, 2});
    return apply(
        Op::Xor, uint16,
        {module_.value(spv::OpBitcast, type({uint16}), {half}), emit_conversion(module_, zero, uint32, uint16)});
  }

  Id packed_halves(const Words& singles) {
    const Id pair = module_.value(spv::OpCompositeConstruct, type({float32, 2}), singles);
    const Id halves = module_.value(spv::OpFConvert, module_.vector_type(module_.factor_type(float16), 2), {pair});
    return module_.value(spv::OpBitcast, type({uint32}), {halves});
  }

  // Memory.

  void declare_memory(std::size_t id) {
    const ir::Memory& memory = kernel_.memories[id];
    if (ir::is_argument(memory.space)) {
      if (ir::is_passed_between_items(kernel_, id)) barrier_semantics_ |= spv::MemorySemanticsUniformMemoryMask;
      if (itemsize(memory.dtype) == 1) module_.require(spv::CapabilityStorageBuffer8BitAccess);
      if (itemsize(memory.dtype) == 2) module_.require(spv::CapabilityStorageBuffer16BitAccess);
      return memories_.push_back({argument(static_cast<std::size_t>(memory.argument_slot), uint64), 1, device_memory});
    }
    // Declare the array with the narrowest vector type that accesses it, since a driver may not know which scalar
    // accesses are aligned.
    int lanes = 4;
    for (const Instruction& each : kernel_.code) {
      if (ir::op_class(each.op) == ir::OpClass::Memory && each.attribute == id)
        lanes = std::min(lanes, each.type.lanes);
    }
    const auto length = static_cast<std::uint32_t>((memory.element_count + lanes - 1) / lanes);
    const Id array = module_.array_type(type({memory.dtype, lanes}), length);
    if (memory.space == ir::Space::Private)
      return memories_.push_back({module_.local(array), lanes, spv::StorageClassFunction});
    shared_bytes_ += std::int64_t{length} * lanes * static_cast<std::int64_t>(itemsize(memory.dtype));
    if (shared_bytes_ > abilities_.shared_bytes)
      fail<DeviceError>("vulkan: a kernel needs more than the device's {} bytes of shared memory",
                        abilities_.shared_bytes);
    memories_.push_back({module_.global(spv::StorageClassWorkgroup, array), lanes});
  }

  /// `index` has 64 bits.
  Id pointer_at(Id address, Id index, DType element, Type pointee) {
    const Id offset = apply(Op::Mul, uint64, {index, module_.constant({uint64}, itemsize(element))});
    return module_.value(spv::OpConvertUToPtr, module_.pointer_type(device_memory, type(pointee)),
                         {apply(Op::Add, uint64, {address, offset})});
  }

  Id index_of(const Instruction& access, DType dtype) {
    return emit_conversion(module_, id_of(access.operands[0]), kernel_[access.operands[0]].type.dtype, dtype);
  }

  Id device_pointer(const Instruction& access, Type pointee) {
    return pointer_at(memories_[access.attribute].base, index_of(access, int64), access.type.dtype, pointee);
  }

  Id array_pointer(const BoundMemory& array, DType dtype, Id index) {
    return module_.value(spv::OpAccessChain, module_.pointer_type(array.storage, type({dtype, array.lanes})),
                         {array.base, index});
  }

  /// A pointer for each of the array's elements that the access covers.
  Words array_pointers(const Instruction& access) {
    const BoundMemory& memory = memories_[access.attribute];
    const auto shift = static_cast<std::uint32_t>(std::countr_zero(static_cast<unsigned>(memory.lanes)));
    const Id first = apply(Op::Shr, uint32, {index_of(access, int32), module_.word(shift)});
    Words pointers;
    for (int piece = 0; piece < access.type.lanes / memory.lanes; ++piece) {
      const Id index = apply(Op::Add, uint32, {first, module_.word(static_cast<std::uint32_t>(piece))});
      pointers.push_back(array_pointer(memory, access.type.dtype, index));
    }
    return pointers;
  }

  bool is_on_device(const Instruction& access) const { return memories_[access.attribute].storage == device_memory; }

  static std::uint32_t bytes_of(Type of) { return static_cast<std::uint32_t>(itemsize(of.dtype) * of.lanes); }

  /// Cooperative matrices need Vulkan's own memory model, in which a barrier orders only the accesses that ask for it.
  std::uint32_t sharing(ir::Space space) const {
    return has_matrices_ && (space == ir::Space::Shared || space == ir::Space::Output)
               ? spv::MemoryAccessNonPrivatePointerMask
               : spv::MemoryAccessMaskNone;
  }
  std::uint32_t sharing(const Instruction& access) const { return sharing(kernel_.memories[access.attribute].space); }

  Id load(const Instruction& access) {
    if (is_on_device(access)) {
      return module_.value(
          spv::OpLoad, type(access.type),
          {device_pointer(access, access.type), spv::MemoryAccessAlignedMask | sharing(access), bytes_of(access.type)});
    }
    Words pieces = array_pointers(access);
    for (Id& piece : pieces)
      piece = module_.value(spv::OpLoad, type({access.type.dtype, memories_[access.attribute].lanes}),
                            {piece, sharing(access)});
    return pieces.size() == 1 ? pieces[0] : module_.value(spv::OpCompositeConstruct, type(access.type), pieces);
  }

  void store(const Instruction& access) {
    const Id value = id_of(access.operands[1]);
    if (is_on_device(access)) {
      return module_.statement(spv::OpStore, {device_pointer(access, access.type), value,
                                              spv::MemoryAccessAlignedMask | sharing(access), bytes_of(access.type)});
    }
    const Words pointers = array_pointers(access);
    const Type piece_type{access.type.dtype, memories_[access.attribute].lanes};
    for (std::uint32_t piece = 0; piece < pointers.size(); ++piece) {
      const Id part = pointers.size() == 1    ? value
                      : piece_type.lanes == 1 ? module_.value(spv::OpCompositeExtract, type(piece_type), {value, piece})
                                              : module_.value(spv::OpVectorShuffle, type(piece_type),
                                                              {value, value, 2 * piece, 2 * piece + 1});
      module_.statement(spv::OpStore, {pointers[piece], part, sharing(access)});
    }
  }

  Id masked_load(const Instruction& access) {
    const Id before = module_.current_block();
    Id loaded = 0;
    const Id inside = control_.only_if(id_of(access.operands[1]), [&] { loaded = load(access); });
    return module_.value(spv::OpPhi, type(access.type), {loaded, inside, module_.constant(access.type, 0), before});
  }

  /// Works around Mesa 22, which looks through a bitcast from a float, gives an integer atomic the float type, and then
  /// aborts. An XOR with the address's lowest bit, which the driver cannot know is zero, hides the bitcast.
  Id hide_bitcast(Id bits, const Instruction& access) {
    const DType dtype = access.type.dtype;
    const Id zero = apply(Op::And, uint64, {memories_[access.attribute].base, module_.constant({uint64}, 1)});
    return apply(Op::Xor, dtype, {bits, emit_conversion(module_, zero, uint64, dtype)});
  }

  Id atomic(const Instruction& access) {
    const DType dtype = access.type.dtype;
    const bool on_device = is_on_device(access);
    const Id pointer = on_device ? device_pointer(access, {dtype}) : array_pointers(access)[0];
    const Id scope = module_.word(on_device ? spv::ScopeDevice : spv::ScopeWorkgroup);
    const Id relaxed = module_.word(spv::MemorySemanticsMaskNone);
    const Id value = id_of(access.operands[1]);
    if (is_float(dtype)) {
      module_.require_extension("SPV_EXT_shader_atomic_float_add");
      module_.require(dtype == float32 ? spv::CapabilityAtomicFloat32AddEXT : spv::CapabilityAtomicFloat64AddEXT);
      return module_.value(spv::OpAtomicFAddEXT, type({dtype}), {pointer, scope, relaxed, value});
    }
    if (itemsize(dtype) == 8) {
      if ((on_device ? abilities_.int64_atomics : abilities_.shared_int64_atomics) == 0) {
        fail<DeviceError>(
            "vulkan: scattering or an atomic of 64 bits needs shader{}Int64Atomics, which the device lacks",
            on_device ? "Buffer" : "Shared");
      }
      module_.require(spv::CapabilityInt64Atomics);
    }
    const auto as_integer = [&](Id bits) { return on_device ? hide_bitcast(bits, access) : bits; };
    const Id wanted = as_integer(value);
    if (access.op != Op::AtomicCas)
      return module_.value(integer_atomic(access.op, dtype), type({dtype}), {pointer, scope, relaxed, wanted});
    return module_.value(spv::OpAtomicCompareExchange, type({dtype}),
                         {pointer, scope, relaxed, relaxed, wanted, as_integer(id_of(access.operands[2]))});
  }

  // Exchanges between items.

  Id shuffle(spv::Op op, Id x, DType dtype, Id distance) {
    module_.require(op == spv::OpGroupNonUniformShuffleUp ? spv::CapabilityGroupNonUniformShuffleRelative
                                                          : spv::CapabilityGroupNonUniformShuffle);
    // Not every device shuffles 64-bit integers.
    const bool is_wide = itemsize(dtype) == 8;
    const Id carrier = type(is_wide ? word_pair : Type{dtype});
    const Id sent = is_wide ? module_.value(spv::OpBitcast, carrier, {x}) : x;
    const Id received = module_.value(op, carrier, {module_.word(spv::ScopeSubgroup), sent, distance});
    return is_wide ? module_.value(spv::OpBitcast, type({dtype}), {received}) : received;
  }

  Id exchange_in_memory(Id x, DType dtype, Id partner) {
    static_assert(exchange_bytes == sizeof(std::uint64_t));
    if (exchange_array_ == 0) {
      exchange_array_ =
          module_.global(spv::StorageClassWorkgroup,
                         module_.array_type(type({uint64}), static_cast<std::uint32_t>(kernel_.group_size)));
    }
    module_.statement(spv::OpStore, {array_pointer({exchange_array_}, uint64, item_), widened_bits(x, dtype)});
    barrier();
    const Id bits = module_.value(spv::OpLoad, type({uint64}), {array_pointer({exchange_array_}, uint64, partner)});
    barrier();
    return from_bits(bits, uint64, dtype);
  }

  Id exchange(const Instruction& instruction) {
    const DType dtype = instruction.type.dtype;
    const Id x = id_of(instruction.operands[0]);
    if (instruction.op == Op::ItemsAt) {
      const Id place = id_of(instruction.operands[1]);
      if (abilities_.shuffles != 0) return shuffle(spv::OpGroupNonUniformShuffle, x, dtype, place);
      const Id first = apply(Op::And, uint32, {item_, apply(Op::Neg, uint32, {subgroup_size()})});
      return exchange_in_memory(x, dtype, apply(Op::Add, uint32, {first, place}));
    }
    const Id distance = module_.word(static_cast<std::uint32_t>(instruction.attribute));
    if (instruction.op == Op::ItemsXor) {
      return abilities_.shuffles != 0 ? shuffle(spv::OpGroupNonUniformShuffleXor, x, dtype, distance)
                                      : exchange_in_memory(x, dtype, apply(Op::Xor, uint32, {item_, distance}));
    }
    const Id place = apply(Op::And, uint32, {item_, apply(Op::Sub, uint32, {subgroup_size(), module_.word(1)})});
    const Id is_first = apply(Op::Less, uint32, {place, distance});
    if (abilities_.shuffles != 0)
      return apply(Op::Select, dtype, {is_first, x, shuffle(spv::OpGroupNonUniformShuffleUp, x, dtype, distance)});
    const Id below = apply(Op::Sub, uint32, {item_, distance});
    return exchange_in_memory(x, dtype, apply(Op::Select, uint32, {is_first, item_, below}));
  }

  void barrier() {
    const Id group_scope = module_.word(spv::ScopeWorkgroup);
    module_.statement(spv::OpControlBarrier, {group_scope, group_scope, module_.word(barrier_semantics_)});
  }

  // Matrices.

  Id fragment_at(const Instruction& load) {
    const auto attribute = ir::MatrixAttribute::of(load.attribute);
    const BoundMemory& array = memories_[attribute.memory];
    const DType dtype = kernel_.memories[attribute.memory].dtype;
    const Id index =
        apply(Op::Div, uint32, {id_of(load.operands[0]), module_.word(static_cast<std::uint32_t>(array.lanes))});
    return load_fragment(module_, attribute, array_pointer(array, dtype, index), bytes_of({dtype, array.lanes}));
  }

  Id product_of_fragments(const Instruction& product) {
    const auto factor = [&](ValueId id, bool is_right) {
      if (kernel_[id].op == Op::LoadFragment) return id_of(id);
      return fragment_from_words(module_, ir::MatrixAttribute::of(product.attribute).factor, is_right, id_of(id));
    };
    return multiply_fragments(
        module_, product.type,
        {factor(product.operands[0], false), factor(product.operands[1], true), id_of(product.operands[2])});
  }

  // Instructions.

  /// For an instruction with no result.
  void perform(const Instruction& instruction) {
    const auto [a, b, c] = instruction.operands;
    switch (instruction.op) {
      case Op::Set: return module_.statement(spv::OpStore, {id_of(a), id_of(b)});
      case Op::Store:
        if (c == ir::no_value) return store(instruction);
        control_.only_if(id_of(c), [&] { store(instruction); });
        return;
      case Op::If: return control_.begin_if(id_of(a));
      case Op::Else: return control_.begin_else();
      case Op::EndIf: return control_.end_if();
      case Op::Loop: return control_.begin_loop(ir::is_worth_unrolling(kernel_, static_cast<ValueId>(ids_.size())));
      case Op::BreakUnless: return control_.break_unless(id_of(a));
      case Op::EndLoop: return control_.end_loop();
      default: return barrier();
    }
  }

  /// Some drivers fold `x + 0` and `x * 0` whatever the float-control modes say, so a floating zero is read from the
  /// push constants.
  Id constant(Type of, std::uint64_t bits) {
    if (bits != 0 || of.lanes > 1 || !is_float(of.dtype)) return module_.constant(of, bits);
    return from_bits(pushed_word(1), uint32, of.dtype);
  }

  Id translate(const Instruction& instruction) {
    if (!ir::has_result(instruction.op)) {
      perform(instruction);
      return 0;
    }
    if (ir::is_atomic(instruction.op)) return atomic(instruction);
    const Type result = instruction.type;
    const auto lane = [&] { return index_of_lane(kernel_[instruction.operands[0]].type, instruction.attribute); };
    Words operands;
    for (const ValueId operand : instruction.operands) {
      if (operand != ir::no_value) operands.push_back(id_of(operand));
    }
    switch (instruction.op) {
      case Op::Constant: return constant(result, instruction.attribute);
      case Op::Argument: return argument(instruction.attribute, result.dtype);
      case Op::GroupId: return emit_conversion(module_, group(), uint32, result.dtype);
      case Op::ItemId: return emit_conversion(module_, item_, uint32, result.dtype);
      case Op::Extract: return module_.value(spv::OpCompositeExtract, type(result), {operands[0], lane()});
      case Op::Insert: return module_.value(spv::OpCompositeInsert, type(result), {operands[1], operands[0], lane()});
      case Op::ItemsXor:
      case Op::ItemsAt:
      case Op::ItemsUp: return exchange(instruction);
      case Op::LoadFragment: return fragment_at(instruction);
      case Op::MultiplyFragments: return product_of_fragments(instruction);
      case Op::FastExp2: return module_.extended(GLSLstd450Exp2, type(result), operands);
      case Op::HalfToFloat:
        return module_.value(spv::OpFConvert, type(result),
                             {module_.value(spv::OpBitcast, module_.factor_type(float16), operands)});
      case Op::FloatToHalf: return half_bits_of(operands[0]);
      case Op::PackFloats: return packed_halves(operands);
      case Op::Load: return operands.size() == 1 ? load(instruction) : masked_load(instruction);
      case Op::Get: return module_.value(spv::OpLoad, type(result), operands);
      case Op::Variable: {
        const Id variable = module_.local(type(result));
        module_.statement(spv::OpStore, {variable, operands[0]});
        return variable;
      }
      default:
        return emit_primitive(module_, instruction.op, kernel_[instruction.operands[0]].type.dtype, result.dtype,
                              operands);
    }
  }

  const ir::Kernel& kernel_;
  const Abilities& abilities_;
  const ArgumentLayout layout_;
  bool has_matrices_ = std::ranges::count(kernel_.code, Op::MultiplyFragments, &Instruction::op) > 0;
  SpirvModule module_;
  SpirvControl control_{module_};
  /// Indexed by ValueId.
  std::vector<Id> ids_;
  std::vector<BoundMemory> memories_;
  std::int64_t shared_bytes_ = 0;
  Id push_constants_ = 0;
  /// The address of the arguments that are not pushed.
  Id overflow_ = 0;
  Id item_ = 0;
  Id exchange_array_ = 0;
  std::uint32_t barrier_semantics_ = spv::MemorySemanticsAcquireReleaseMask | spv::MemorySemanticsWorkgroupMemoryMask;
};

}  // namespace

std::string emit_spirv(const ir::Kernel& kernel, const Abilities& abilities) {
  return Emitter(kernel, abilities).run();
}

bool uses_subgroups(std::span<const std::uint32_t> module) {
  // The capabilities follow the header, two words each.
  constexpr std::size_t header_words = 5;
  for (std::size_t at = header_words; at + 1 < module.size() && (module[at] & spv::OpCodeMask) == spv::OpCapability;
       at += 2) {
    if (module[at + 1] == spv::CapabilityGroupNonUniform) return true;
  }
  return false;
}

}  // namespace tenure::vulkan
