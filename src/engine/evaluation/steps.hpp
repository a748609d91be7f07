#pragma once

#include <variant>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/schedules/call.hpp"
#include "engine/fusion/fusion.hpp"
#include "runtime/backend.hpp"
#include "runtime/work_count.hpp"

namespace tenure::engine {

/// A vendor's routine, with the address of each of its operands.
struct Routine {
  runtime::RoutineCall call;
  std::vector<schedules::Argument> arguments;
};

/// It only gives a slot memory.
struct Allocation {};

struct Step {
  enum class Role : std::uint8_t {
    Compute,
    /// It copies what an Update or a Composite's result starts from, and is left out if that memory can be taken over.
    CopyBase,
    /// It changes memory that may still be another node's.
    Overwrite,
  };

  std::variant<schedules::Call, Routine, Allocation> work;
  std::vector<std::size_t> reads;
  std::vector<std::size_t> writes;
  Role role = Role::Compute;
  /// Of a call.
  runtime::KernelCost cost = {};
  /// The fused kernel that it is a part of.
  std::size_t kernel = 0;
  /// For a floating matrix product, whose `cost` is mostly its multiplications and additions: its dtype.
  std::optional<DType> product_dtype = std::nullopt;
};

/// A graph as launches. Slots are the graph's nodes, then the temporaries.
struct Steps {
  /// In order. Each stage completes some nodes, and has temporaries of its own.
  std::vector<std::vector<Step>> stages;
  std::vector<std::size_t> slot_bytes;
};

/// Schedules a graph that has been fused.
Steps steps_for(const ir::Graph& graph, const Fusion& fusion, runtime::Backend& backend);

}  // namespace tenure::engine
