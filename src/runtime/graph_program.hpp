#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/dtype.hpp"
#include "base/source_lines.hpp"

// The interface to a compiled graph, which takes buffers and scalars, and queues the work that computes its outputs.

namespace tenure::runtime {

class Buffer;
class Context;
class Stream;

/// Describes the work that wrote a buffer.
using Producer = std::function<std::string()>;

/// The run-time data of one node of an ir::Graph.
struct Slot {
  /// For an Input, the caller sets this to memory that kernels can read. The program sets it for an output, and for a
  /// node with `keep` that it happens to store.
  std::shared_ptr<const Buffer> buffer;
  /// The caller sets this for a Scalar, and for a node with a run-time offset.
  Bits scalar = 0;
  /// If false, the buffer is donated: the program may overwrite it or free it.
  bool keep = false;
  /// The user's line that recorded an operation, and roughly what the operation costs.
  const SourceLine* line = nullptr;
  int work = 0;
  /// The program sets this with `buffer`.
  std::shared_ptr<const Producer> producer = nullptr;
};

/// An ir::Graph, made ready to run many times on new inputs and scalars.
class GraphProgram {
 public:
  virtual ~GraphProgram() = default;

  /// Queues the work. There is one slot for each node. Several threads may call it at once. If it
  /// throws, the nodes whose slots have buffers are complete, and the rest can be computed from them.
  virtual void run(Context& context, Stream& stream, std::vector<Slot>& slots) = 0;
  /// A human-readable description of what `run` does.
  virtual std::string describe(const std::vector<Slot>& slots) const = 0;
};

}  // namespace tenure::runtime
