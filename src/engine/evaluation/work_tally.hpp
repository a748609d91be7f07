#pragma once

#include "engine/graph/node.hpp"

// Adds up, roughly, what the operations that a thread records will cost on any device. It assumes that they fuse.

namespace tenure::engine {

struct WorkTally {
  /// The tally that this thread's operations are added to, or null.
  static inline constinit thread_local WorkTally* current = nullptr;

  /// Takes a node that has just been made, and that no other thread can see.
  void add(const graph::NodePtr& node);

  /// An operation that fuses counts as a part of a launch.
  double launches = 0;
  double traffic_bytes = 0;
  /// In additions; a function such as `sin` counts as several.
  double operations = 0;
  /// Whether any of those is on `float64`, which many GPUs are slow at.
  bool has_float64 = false;
  /// Of matrix products and factorisations.
  double flops_float32 = 0;
  double flops_float64 = 0;

  /// The node with the most operations and flops, unless it is small work.
  std::weak_ptr<graph::Node> heaviest;
  double heaviest_work = ir::max_small_elements;
};

}  // namespace tenure::engine
