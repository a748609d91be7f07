#pragma once

#include "engine/graph/node.hpp"

// Work stays pending unless that would cost too much, or could change a result. This decides when.

namespace tenure::engine {

/// Enough for a few hundred operations on a few dozen tensors, which is as much as one kernel should hold.
inline constexpr std::int64_t weight_budget = 400;

/// Adds an operation to the graph of its inputs. The node is evaluated at once if it reads memory that another library
/// may write, or if the pending graph has grown too heavy: a loop that never reads its result must not grow without
/// end.
graph::NodePtr record(ir::Operation operation, graph::Inputs inputs);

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

/// Makes the check whose `worst` is the given node.
using MakeCheck = std::function<std::shared_ptr<const graph::IndexCheck>(const graph::NodePtr& worst)>;

/// The same for a user's kernel; it gives the results. They carry `checks`, and those of the inputs. With `make_check`,
/// the last result is not given, and becomes one more check of the others.
std::vector<graph::NodePtr> record_call(const std::shared_ptr<const ir::UserCall>& call,
                                        std::vector<graph::NodePtr> inputs, runtime::Context& context,
                                        const graph::Checks& checks, const MakeCheck& make_check);

/// Records a packed copy.
graph::NodePtr record_copy(const graph::NodePtr& node);

/// For a value that is about to be replaced by an Update of itself: an equal node, ready to be updated in place. This
/// evaluates the Update before it, and the small pending results that read it.
graph::NodePtr prepare_overwrite(const graph::NodePtr& value);

/// Evaluates the pending results of this thread that keep a large node alive, and are at most half its size.
void evaluate_small_readers(const graph::Node& base);

}  // namespace tenure::engine
