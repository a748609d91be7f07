#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/graph/node.hpp"

// The one interface through which the engine calls a layer above it. Streaming is written in the library's operations,
// so `library/streaming/` implements this, and installs it before it makes the first streamed node.
// `tools/check_layers.py` lets no other folder outside the engine include this header.

namespace tenure::engine {

/// A block always holds whole rows of up to this size. Reducing a longer row may take a pass of its own.
inline constexpr std::size_t max_short_row_bytes = 256 << 10;
/// With up to this many results per block, the fused kernels stay modest in size.
inline constexpr std::size_t max_results_in_pass = 16;

/// Evaluates the nodes that depend on a file which is read in pieces. The caller holds no lock.
class Streamer {
 public:
  virtual ~Streamer() = default;
  /// Gives each root a buffer. None is a view. `needed_by` is the operation that takes them whole, if there is one.
  virtual void evaluate(std::span<const graph::NodePtr> roots, std::string_view needed_by) const = 0;
  /// Gives the elements to `sink` as they are made, and keeps none.
  virtual void write(const graph::NodePtr& root, runtime::ByteSink& sink) const = 0;
  /// Computes a large node that is no view into a temporary file, from which it is streamed from then on. It does
  /// nothing if there is no room for that.
  virtual void checkpoint(const graph::NodePtr& node) const = 0;
  /// Those of the nodes that have no axis which runs through a file, and so do not grow with it. A model's weights are
  /// such a value, and a stencil's field is not.
  virtual std::vector<graph::NodePtr> summaries_among(std::span<const graph::NodePtr> nodes) const = 0;
  /// The bases of those roots that are better evaluated together than written or read one by one.
  virtual std::vector<graph::NodePtr> worth_holding(std::span<const graph::NodePtr> roots) const = 0;
  /// What evaluating those and writing the others would do.
  virtual std::string explain(std::span<const graph::NodePtr> roots) const = 0;
};

/// It must live until the process ends.
void install_streamer(const Streamer& streamer);
/// Only once there is a streamed node.
const Streamer& streamer();

}  // namespace tenure::engine
