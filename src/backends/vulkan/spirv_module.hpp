#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <vector>

#include "compiler/ir/kernel.hpp"

// Takes SPIR-V types, constants and instructions one at a time, and returns the bytes of the module.

namespace tenure::vulkan {

/// Assembles a SPIR-V 1.5 module with one compute function. Types and constants are deduplicated, and declaring a type
/// adds the capability that it needs. Integer types are all unsigned: the instructions carry the signedness.
class SpirvModule {
 public:
  using Id = std::uint32_t;
  using Words = std::vector<std::uint32_t>;

  SpirvModule();

  Id new_id() { return next_id_++; }
  void require(spv::Capability capability) { capabilities_.insert(capability); }
  bool has_required(spv::Capability capability) const { return capabilities_.contains(capability); }
  void require_extension(const std::string& name) { extensions_.insert(name); }
  void set_mode(spv::ExecutionMode mode, const Words& operands);
  void decorate(Id id, spv::Decoration decoration, const Words& operands = {});

  Id type(ir::Type type);
  /// The type of an element of a factor of matrix instructions. Elsewhere narrow floats are integers.
  Id factor_type(DType factor);
  /// A cooperative matrix that holds a fragment. `use` is `khr::use_left`, or one of its siblings.
  Id fragment_type(DType dtype, std::uint32_t use);
  Id vector_type(Id element, int lanes) {
    return declare(spv::OpTypeVector, 0, {element, static_cast<std::uint32_t>(lanes)});
  }
  Id zero(Id of_type) { return declare(spv::OpConstantNull, of_type, {}); }
  Id pointer_type(spv::StorageClass storage, Id pointee);
  Id array_type(Id element, std::uint32_t length);
  /// A block of one array of 32-bit words.
  Id word_block_type(std::uint32_t length);
  /// A vector constant must be zero.
  Id constant(ir::Type type, std::uint64_t bits);
  Id word(std::uint32_t value) { return constant({uint32}, value); }
  Id global(spv::StorageClass storage, Id pointee);
  Id built_in(spv::BuiltIn which, ir::Type type);
  Id local(Id pointee);

  // These add to the function's current block.
  Id value(spv::Op op, Id type, const Words& operands);
  /// An instruction of GLSL.std.450.
  Id extended(std::uint32_t instruction, Id type, const Words& operands);
  void statement(spv::Op op, const Words& operands = {});
  /// The block before it must have ended.
  void begin_block(Id label);
  Id current_block() const { return current_block_; }

  /// Ends the function, and gives the module's bytes.
  std::string finish(const char* entry_name);

 private:
  /// Declares a constant, or if `result_type` is 0 a type, unless an equal one exists.
  Id declare(spv::Op op, Id result_type, const Words& operands);

  Id next_id_ = 1;
  const Id function_ = new_id();
  const Id extended_set_ = new_id();
  const Id first_block_ = new_id();
  Id current_block_ = first_block_;
  std::set<spv::Capability> capabilities_;
  std::set<std::string> extensions_;
  std::map<Words, Id> declared_;
  std::map<spv::BuiltIn, Id> built_ins_;
  Words interface_;
  Words modes_;
  Words decorations_;
  Words declarations_;
  Words locals_;
  Words body_;
};

}  // namespace tenure::vulkan
