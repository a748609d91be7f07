#pragma once

#include <variant>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/schedules/call.hpp"
#include "engine/fusion/fusion.hpp"
#include "runtime/backend.hpp"
#include "runtime/work_count.hpp"

namespace tenure::engine {

/// The arguments are the addresses of both operands and of the result.
struct LibraryMatmul {
  runtime::MatmulCall call;
  std::vector<schedules::Argument> arguments;
};

/// It only gives a slot memory.
struct Allocation {};

struct Step {
  enum class Role : std::uint8_t {
    Compute,
    /// It copies what an Update or a Call's result starts from, and is left out if that memory can be taken over.
    CopyBase,
    /// It changes memory that may still be another node's.
    Overwrite,
  };

  std::variant<schedules::Call, LibraryMatmul, Allocation> work;
  std::vector<std::size_t> reads;
  std::vector<std::size_t> writes;
  Role role = Role::Compute;
  /// Of a call.
  runtime::KernelCost cost = {};
  /// The fused kernel that it is a part of.
  std::size_t kernel = 0;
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
