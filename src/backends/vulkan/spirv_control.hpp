#pragma once

#include <functional>
#include <vector>

#include "backends/vulkan/spirv_module.hpp"

// Takes the IR's branches and loops, and appends SPIR-V's structured control flow to a module.

namespace tenure::vulkan {

/// Tracks the open constructs, and emits their blocks and merge instructions.
class SpirvControl {
 public:
  using Id = SpirvModule::Id;

  explicit SpirvControl(SpirvModule& module) : module_(module) {}

  void begin_if(Id condition);
  void begin_else();
  void end_if();
  void begin_loop(bool unrolls);
  void break_unless(Id condition);
  void end_loop();
  /// Emits `body`, which must not branch, under the condition. Returns the label of its block.
  Id only_if(Id condition, const std::function<void()>& body);

 private:
  /// An If or a Loop that has not ended.
  struct Construct {
    Id merge = 0;
    /// The other branch of an If, until it is begun; the header of a Loop.
    Id other = 0;
    Id next_trip = 0;
  };

  void go_on_in(Id target, Id next_block);
  void branch(Id condition, Id otherwise);

  SpirvModule& module_;
  std::vector<Construct> open_;
};

}  // namespace tenure::vulkan
