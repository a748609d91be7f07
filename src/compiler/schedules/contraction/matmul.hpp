#pragma once

#include "base/error.hpp"
#include "compiler/schedules/composite.hpp"

namespace tenure::schedules {

/// (batch, m, k) times (batch, k, n), by a vendor's library. Elsewhere a Contraction is recorded in its place.
struct Matmul final : Composite {
  static constexpr std::string_view routine_name = "matmul";

  std::string_view name() const override { return routine_name; }
  std::vector<CompositeLaunch> plan(const std::vector<CompositeOperand>& /*inputs*/,
                                    const std::vector<CompositeOperand>& /*outputs*/, const ir::Target& /*target*/,
                                    const NewSlot& /*new_slot*/) const override {
    broken("a matmul is recorded only for a device that has the routine");
  }
};

}  // namespace tenure::schedules
