#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/graph/inputs.hpp"
#include "runtime/transfer/byte_stream.hpp"

// What a graph needs in order to read files in pieces. See `src/library/streaming/`.

namespace tenure::graph {

/// A packed tensor's elements, which stay in their file. A sequential one is only slower at other offsets.
class FileElements : public runtime::ByteSource {
 public:
  /// Throws FileError unless all that was read so far is what the file held when it was opened.
  virtual void check_unchanged() const = 0;
  /// Whether a job that reads little may be computed in one piece, which rounds as it does in memory.
  virtual bool allows_one_piece() const = 0;
  /// For people.
  virtual std::string name() const = 0;
};

/// Makes a matrix's rows into new ones, each by itself, and exactly. It is recorded for a piece of the matrix at a
/// time.
struct RowFunction {
  std::string_view name;
  /// For the columns from `first_column` on. Without `merge`, that is 0 and the rows are whole.
  std::function<NodePtr(const NodePtr& rows, std::int64_t first_column)> apply;
  /// From the results for two neighbouring runs of columns, that for both.
  std::function<NodePtr(const NodePtr& earlier, const NodePtr& later)> merge = nullptr;
};

/// Evaluates the nodes that depend on such a file. It is written in the operations, so the layers below those reach it
/// through the nodes. The caller holds no lock.
class Streamer {
 public:
  virtual ~Streamer() = default;
  /// Gives each root a buffer. None is a view. `needed_by` is the operation that takes them whole, if there is one.
  virtual void evaluate(std::span<const NodePtr> roots, std::string_view needed_by) const = 0;
  /// Gives the elements to `sink` as they are made, and keeps none.
  virtual void write(const NodePtr& root, runtime::ByteSink& sink) const = 0;
  /// The bases of those roots that are better evaluated together than written or read one by one.
  virtual std::vector<NodePtr> worth_holding(std::span<const NodePtr> roots) const = 0;
  /// What evaluating those and writing the others would do.
  virtual std::string explain(std::span<const NodePtr> roots) const = 0;
};

}  // namespace tenure::graph
