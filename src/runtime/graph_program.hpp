#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/dtype.hpp"

namespace tenure::runtime {

class Buffer;
class Context;
class Stream;

/// What one node of an ir::Graph has at run time.
struct Slot {
  /// Given for an Input, in memory that kernels can read. Set for an output, and for a node with `keep` that the
  /// program happens to store.
  std::shared_ptr<const Buffer> buffer;
  /// Given for a Scalar.
  Bits scalar = 0;
  /// Without it, the program may overwrite the buffer or let go of it.
  bool keep = false;
};

/// An ir::Graph, made ready to run many times on new inputs and scalars.
class GraphProgram {
 public:
  virtual ~GraphProgram() = default;

  /// Queues the work. There is one slot for each node. The caller holds the context's evaluation lock. If it
  /// throws, the nodes whose slots have buffers are complete, and the rest can be computed from them.
  virtual void run(Context& context, Stream& stream, std::vector<Slot>& slots) = 0;
  /// What `run` does, for people.
  virtual std::string describe() const = 0;
};

}  // namespace tenure::runtime
