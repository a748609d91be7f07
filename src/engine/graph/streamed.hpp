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
  /// Whether a row is a whole matrix of a batch, which is worth a block of its own however long it is.
  bool has_long_rows = false;
  /// Whether it needs all the rows together, as a function of the columns that merges does.
  bool joins_rows = false;
};

}  // namespace tenure::graph
