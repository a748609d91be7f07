#pragma once

#include <span>
#include <string>

#include "engine/graph/node.hpp"

// Takes pending nodes, and queues the work that gives them buffers.

namespace tenure::engine {

/// Queues the work that gives each root, or the base of a root that is a view, a buffer. All are on one device. By
/// default the work goes to the current stream. For a streamed root, the files have been read when this returns.
void evaluate(std::span<const graph::NodePtr> roots, runtime::Stream* stream = nullptr);
/// The same for work that nobody has asked for. The device may hold it back, to queue it together with later work.
void evaluate_unasked(std::span<const graph::NodePtr> roots, runtime::Stream* stream = nullptr);
/// While one lives, this thread's evaluations each compute another part of a value of `size` elements. They store no
/// product of that size, and do not count towards the number of times after which a value is stored. It cannot be
/// nested.
class PartialEvaluation {
 public:
  explicit PartialEvaluation(std::int64_t size);
  PartialEvaluation(const PartialEvaluation&) = delete;
  PartialEvaluation& operator=(const PartialEvaluation&) = delete;
  ~PartialEvaluation();
};

/// Whether this thread is inside `evaluate`.
bool is_evaluating();

/// For an operation that cannot take streamed tensors in pieces: evaluates those among the nodes, or else throws a
/// MemoryError that names it.
void hold_streamed(std::string_view operation, std::span<const graph::NodePtr> nodes);
/// Evaluates roots that are about to be read or saved, but for streamed ones that are too large for that to pay.
void prepare_to_read(std::vector<graph::NodePtr> roots);

/// That of the node, or of the base of a view. Null while it is pending, and in host memory while it is spilled.
std::shared_ptr<const runtime::Buffer> buffer_of(const graph::NodePtr& node);
/// The same, but a spilled one is brought back first. It stays for as long as the result is held.
std::shared_ptr<const runtime::Buffer> resident_buffer(const graph::NodePtr& node);

}  // namespace tenure::engine
