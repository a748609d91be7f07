#pragma once

#include "engine/graph/node.hpp"

// Takes an operation and its inputs, and returns its node in the graph. `pending_work.hpp` says when that runs.

namespace tenure::engine {

/// Adds an operation to the graph of its inputs. If an equal one is still pending, it returns that. The node is
/// evaluated at once if it reads memory that another library may write.
graph::NodePtr record(ir::Operation&& operation, graph::Inputs&& inputs);

/// Whether TENURE_EAGER asks for every operation to run at its call.
bool is_eager();
/// If so: evaluates a value that is not streamed, waits for it, and makes its index checks.
void finish_if_eager(const graph::NodePtr& value);

/// Records `function` of a streamed matrix, which gives as many rows, of this many columns.
graph::NodePtr record_rows(graph::RowFunction function, const graph::NodePtr& matrix, DType dtype,
                           std::int64_t columns);

/// While one lives, `record` evaluates nothing on this thread, so the same operations always become the same launches.
class RecordOnly {
 public:
  RecordOnly();
  RecordOnly(const RecordOnly&) = delete;
  RecordOnly& operator=(const RecordOnly&) = delete;
  ~RecordOnly();
};

/// Whether this thread is within such a scope.
bool is_recording_only();

/// Makes the check whose `worst` is the given node.
using MakeCheck = std::function<std::shared_ptr<const graph::DeferredCheck>(const graph::NodePtr& worst)>;

/// Records a composite that has a list of results, and gives those. They carry `checks`, and those of the inputs. With
/// `make_check`, the last result is not given, and becomes one more check of the others.
std::vector<graph::NodePtr> record_results(const std::shared_ptr<const schedules::Composite>& composite,
                                           std::vector<graph::NodePtr> inputs, runtime::Context& context,
                                           const graph::Checks& checks, const MakeCheck& make_check);

/// Evaluates such results now, if the device interprets small work and they are small. What follows
/// from them is then small work too, and needs no kernel.
void evaluate_if_small(std::span<const graph::NodePtr> results);

/// Records a new node that has `checks` in the place of its inputs' checks.
graph::NodePtr record_with_checks(ir::Operation&& operation, graph::Inputs&& inputs, graph::Checks checks);

/// Records a packed copy, which is always a new node. It is given `checks` too.
graph::NodePtr record_copy(const graph::NodePtr& node, const graph::Checks& checks = nullptr);
/// The same, but the copy has no index checks at all.
graph::NodePtr record_unchecked_copy(const graph::NodePtr& node);

/// For a value that is about to be replaced by an Update of itself: an equal node, ready to be updated in place. This
/// evaluates the Update before it, and the small pending results that read it.
graph::NodePtr prepare_overwrite(const graph::NodePtr& value);

/// Evaluates the pending results of this thread that keep a node alive, and are at most half its size.
void evaluate_readers_of(const graph::NodePtr& base);

}  // namespace tenure::engine
