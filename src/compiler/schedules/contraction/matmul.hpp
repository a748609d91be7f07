#pragma once

#include "base/error.hpp"
#include "base/shape.hpp"
#include "compiler/schedules/composite.hpp"

namespace tenure::schedules {

/// (batch, m, k) times (batch, k, n), by a vendor's library. Elsewhere a Contraction is recorded in its place.
struct Matmul final : Composite {
  static constexpr std::string_view routine_name = "matmul";

  std::string_view name() const override { return routine_name; }
  double multiplications(const Shape& first, const Shape& result) const override {
    return static_cast<double>(element_count(first)) * static_cast<double>(result.back());
  }
  std::vector<CompositeLaunch> plan(const std::vector<CompositeOperand>& /*inputs*/,
                                    const std::vector<CompositeOperand>& /*outputs*/, const ir::Target& /*target*/,
                                    const NewSlot& /*new_slot*/) const override {
    broken("a matmul is recorded only for a device that has the routine");
  }
};

}  // namespace tenure::schedules
