#include "backends/vulkan/spirv_module.hpp"

#include <cstring>

#include "backends/vulkan/newer_extensions.hpp"
#include "base/dtype.hpp"
#include "compiler/ir/matrix.hpp"

namespace tenure::vulkan {
namespace {

using Id = SpirvModule::Id;
using Words = SpirvModule::Words;

constexpr std::uint32_t version_1_5 = 0x00010500;

void append(Words& section, spv::Op op, const Words& leading, const Words& trailing = {}) {
  section.push_back(static_cast<std::uint32_t>(1 + leading.size() + trailing.size()) << spv::WordCountShift | op);
  section.insert(section.end(), leading.begin(), leading.end());
  section.insert(section.end(), trailing.begin(), trailing.end());
}

/// A SPIR-V string literal: null-terminated, and padded to whole words.
Words text_words(const std::string& text) {
  Words words(text.size() / sizeof(std::uint32_t) + 1);
  std::memcpy(words.data(), text.data(), text.size());
  return words;
}

}  // namespace

SpirvModule::SpirvModule() : capabilities_{spv::CapabilityShader, spv::CapabilityPhysicalStorageBufferAddresses} {}

void SpirvModule::set_mode(spv::ExecutionMode mode, const Words& operands) {
  append(modes_, spv::OpExecutionMode, {function_, mode}, operands);
}

void SpirvModule::decorate(Id id, spv::Decoration decoration, const Words& operands) {
  append(decorations_, spv::OpDecorate, {id, decoration}, operands);
}

Id SpirvModule::declare(spv::Op op, Id result_type, const Words& operands) {
  Words key = {op, result_type};
  key.insert(key.end(), operands.begin(), operands.end());
  const auto [entry, is_new] = declared_.try_emplace(std::move(key), 0);
  if (is_new) {
    entry->second = new_id();
    append(declarations_, op, result_type != 0 ? Words{result_type, entry->second} : Words{entry->second}, operands);
  }
  return entry->second;
}

Id SpirvModule::type(ir::Type wanted) {
  // Only sums of matrix instructions have so many lanes.
  if (wanted.lanes > 4) return fragment_type(wanted.dtype, khr::use_sums);
  if (wanted.lanes > 1) return vector_type(type({wanted.dtype}), wanted.lanes);
  if (wanted.dtype == bool_) return declare(spv::OpTypeBool, 0, {});
  const auto width = static_cast<std::uint32_t>(bit_width(wanted.dtype));
  if (is_float(wanted.dtype)) {
    if (width == 64) require(spv::CapabilityFloat64);
    return declare(spv::OpTypeFloat, 0, {width});
  }
  if (width != 32)
    require(width == 8 ? spv::CapabilityInt8 : width == 16 ? spv::CapabilityInt16 : spv::CapabilityInt64);
  return declare(spv::OpTypeInt, 0, {width, 0});
}

Id SpirvModule::factor_type(DType factor) {
  if (!is_narrow_float(factor)) return type({factor});
  require(factor == float16 ? spv::CapabilityFloat16 : khr::capability_bfloat16);
  if (factor == float16) return declare(spv::OpTypeFloat, 0, {16});
  require_extension("SPV_KHR_bfloat16");
  return declare(spv::OpTypeFloat, 0, {16, khr::encoding_bfloat16});
}

Id SpirvModule::fragment_type(DType dtype, std::uint32_t use) {
  require_extension("SPV_KHR_cooperative_matrix");
  require(khr::capability_matrix);
  require(spv::CapabilityVulkanMemoryModel);
  require(spv::CapabilityVulkanMemoryModelDeviceScope);
  if (dtype == bfloat16) require(khr::capability_bfloat16_matrix);
  const Id side = word(ir::fragment_side);
  const Id depth = word(ir::fragment_words * 4 / static_cast<std::uint32_t>(itemsize(dtype)));
  return declare(khr::op_type_matrix, 0,
                 {factor_type(dtype), word(spv::ScopeSubgroup), use == khr::use_right ? depth : side,
                  use == khr::use_left ? depth : side, word(use)});
}

Id SpirvModule::pointer_type(spv::StorageClass storage, Id pointee) {
  return declare(spv::OpTypePointer, 0, {storage, pointee});
}

Id SpirvModule::array_type(Id element, std::uint32_t length) {
  return declare(spv::OpTypeArray, 0, {element, word(length)});
}

Id SpirvModule::word_block_type(std::uint32_t length) {
  // These types are not deduplicated, because their layout decorations must not apply to an equal array type in shared
  // memory.
  const Words array_operands = {type({uint32}), word(length)};
  const Id array = new_id();
  append(declarations_, spv::OpTypeArray, {array}, array_operands);
  decorate(array, spv::DecorationArrayStride, {sizeof(std::uint32_t)});
  const Id block = new_id();
  append(declarations_, spv::OpTypeStruct, {block, array});
  decorate(block, spv::DecorationBlock);
  append(decorations_, spv::OpMemberDecorate, {block, 0, spv::DecorationOffset, 0});
  return block;
}

Id SpirvModule::constant(ir::Type wanted, std::uint64_t bits) {
  const Id of_type = type(wanted);
  if (wanted.lanes > 1) return declare(spv::OpConstantNull, of_type, {});
  if (wanted.dtype == bool_) return declare(bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, of_type, {});
  const int width = bit_width(wanted.dtype);
  const auto low = static_cast<std::uint32_t>(bits);
  if (width == 64) return declare(spv::OpConstant, of_type, {low, static_cast<std::uint32_t>(bits >> 32)});
  return declare(spv::OpConstant, of_type, {low & ~0U >> (32 - width)});
}

Id SpirvModule::global(spv::StorageClass storage, Id pointee) {
  const Id pointer = pointer_type(storage, pointee);
  const Id id = interface_.emplace_back(new_id());
  append(declarations_, spv::OpVariable, {pointer, id, storage});
  return id;
}

Id SpirvModule::built_in(spv::BuiltIn which, ir::Type of_type) {
  const auto [entry, is_new] = built_ins_.try_emplace(which, 0);
  if (is_new) {
    entry->second = global(spv::StorageClassInput, type(of_type));
    decorate(entry->second, spv::DecorationBuiltIn, {which});
  }
  return value(spv::OpLoad, type(of_type), {entry->second});
}

Id SpirvModule::local(Id pointee) {
  const Id pointer = pointer_type(spv::StorageClassFunction, pointee);
  const Id id = new_id();
  append(locals_, spv::OpVariable, {pointer, id, spv::StorageClassFunction});
  return id;
}

Id SpirvModule::value(spv::Op op, Id of_type, const Words& operands) {
  const Id id = new_id();
  append(body_, op, {of_type, id}, operands);
  return id;
}

Id SpirvModule::extended(std::uint32_t instruction, Id of_type, const Words& operands) {
  const Id id = new_id();
  append(body_, spv::OpExtInst, {of_type, id, extended_set_, instruction}, operands);
  return id;
}

void SpirvModule::statement(spv::Op op, const Words& operands) { append(body_, op, operands); }

void SpirvModule::begin_block(Id label) {
  statement(spv::OpLabel, {label});
  current_block_ = label;
}

std::string SpirvModule::finish(const char* entry_name) {
  statement(spv::OpReturn);
  statement(spv::OpFunctionEnd);
  const Id void_type = declare(spv::OpTypeVoid, 0, {});
  const Id function_type = declare(spv::OpTypeFunction, 0, {void_type});

  Words all = {spv::MagicNumber, version_1_5, 0, next_id_, 0};
  for (const spv::Capability capability : capabilities_) append(all, spv::OpCapability, {capability});
  for (const std::string& extension : extensions_) append(all, spv::OpExtension, text_words(extension));
  append(all, spv::OpExtInstImport, {extended_set_}, text_words("GLSL.std.450"));
  append(all, spv::OpMemoryModel,
         {spv::AddressingModelPhysicalStorageBuffer64,
          has_required(spv::CapabilityVulkanMemoryModel) ? spv::MemoryModelVulkan : spv::MemoryModelGLSL450});
  Words entry = text_words(entry_name);
  entry.insert(entry.end(), interface_.begin(), interface_.end());
  append(all, spv::OpEntryPoint, {spv::ExecutionModelGLCompute, function_}, entry);
  for (const Words* section : {&modes_, &decorations_, &declarations_})
    all.insert(all.end(), section->begin(), section->end());
  append(all, spv::OpFunction, {void_type, function_, spv::FunctionControlMaskNone, function_type});
  append(all, spv::OpLabel, {first_block_});
  for (const Words* section : {&locals_, &body_}) all.insert(all.end(), section->begin(), section->end());
  return {reinterpret_cast<const char*>(all.data()), all.size() * sizeof(std::uint32_t)};
}

}  // namespace tenure::vulkan
