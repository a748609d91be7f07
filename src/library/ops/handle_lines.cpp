// Short cuts of Handle for the statements of a loop over short slices: a dot product, and an update in place. They run
// at the call and record nothing. They apply only once the host has assigned to a tensor, which then cannot be
// exported.

#include <mutex>

#include "compiler/interpreter/element_program.hpp"
#include "compiler/interpreter/strided.hpp"
#include "engine/evaluation/overwrite.hpp"
#include "engine/evaluation/pending_work.hpp"
#include "engine/small/interpret.hpp"
#include "engine/small/operands.hpp"
#include "engine/small/primitives.hpp"
#include "library/ops/handle_cell.hpp"
#include "runtime/trace.hpp"

namespace tenure {
namespace {

/// The elements of a short vector that the host can read.
struct Line {
  /// It keeps them from being overwritten.
  graph::NodePtr node;
  const std::byte* data = nullptr;
  std::int64_t stride = 1;

  /// In place, or in that block of scratch memory.
  const std::byte* packed(std::int64_t count, std::size_t element_bytes, std::size_t block) const {
    if (stride == 1) return data;
    std::byte* copy = small::scratch(block, static_cast<std::size_t>(count) * element_bytes);
    interpreter::copy_line(count, element_bytes, copy, 1, data, stride);
    return copy;
  }
};

bool has_unchecked_indices(const graph::Node& node) { return node.checks && !graph::have_passed(node.checks); }

}  // namespace

bool Handle::is_short_line() const {
  return shape().size() == 1 && shape()[0] > 1 && shape()[0] <= ir::max_small_elements && !is_converted() &&
         !(view_ && view_->part.shift) && (cell_->dtype == float32 || cell_->dtype == float64);
}

bool Handle::is_assigned_by_host() const {
  const std::lock_guard lock(cell_->value_mutex);
  return graph::base_of(TensorAccess::node(cell_->value))->is_from_host;
}

bool Handle::dot_at_once(const Handle& other, HostScalar& result) const {
  if (!is_short_line() || !other.is_short_line() || shape()[0] != other.shape()[0] || dtype() != other.dtype() ||
      runtime::is_observed())
    return false;
  const std::size_t element_bytes = itemsize(dtype());
  const auto line_of = [&](const Handle& x) {
    Line line{x.cell_->read_with_spare().first};
    const graph::Node& base = *graph::base_of(line.node);
    const std::byte* first = base.host_data.load(std::memory_order_acquire);
    if (first == nullptr || !graph::is_whole(*line.node) || base.is_volatile() || has_unchecked_indices(*line.node))
      return line;
    line.data = first + (x.view_ ? x.view_->part.layout.offset * static_cast<std::int64_t>(element_bytes) : 0);
    line.stride = x.view_ ? x.view_->part.layout.stride(0) : 1;
    return line;
  };
  runtime::check_not_forked_in_use();
  const Line a = line_of(*this);
  const Line b = line_of(other);
  if (a.data == nullptr || b.data == nullptr ||
      !(graph::base_of(a.node)->is_from_host || graph::base_of(b.node)->is_from_host))
    return false;
  const std::int64_t count = shape()[0];
  const DefaultFloatMode mode;
  result = {.dtype = dtype(), .is_assigned = true, .is_automatic = is_automatic() && other.is_automatic()};
  small::compute_dot(dtype(), a.packed(count, element_bytes, 2), b.packed(count, element_bytes, 3), count,
                     a.node->context.target(), reinterpret_cast<std::byte*>(&result.bits));
  result.forget_origin();
  cell_->residence.note_small_use();
  other.cell_->residence.note_small_use();
  return true;
}

bool Handle::update_at_once(const ScalarFunction& function, const Handle& other) const {
  runtime::Context& context = cell_->context();
  if (!is_short_line() || !view_ || !is_writable() || other.view_ || other.cell_ == cell_ || other.shape() != shape() ||
      other.dtype() != dtype() || &other.cell_->context() != &context || !context.properties().interprets_small_work ||
      runtime::is_observed() || runtime::is_dry_run())
    return false;
  const interpreter::ElementProgram* program = function.program_within(dtype());
  const graph::NodePtr operand = other.cell_->read_with_spare().first;
  if (program == nullptr || operand->is_view() || &operand->context != &context || operand->is_volatile() ||
      operand->checks || !(operand->is_small || small::data_of(*operand) != nullptr))
    return false;

  const runtime::InterruptibleLock writer_lock(cell_->writer_mutex);
  const graph::NodePtr& whole = TensorAccess::node(cell_->value);
  graph::Node& base = *graph::base_of(whole);
  if (&base.context != &context || cell_->spare || base.is_volatile() || !base.is_from_host) return false;
  small::Interpreter interpreter(context);
  interpreter.evaluate(operand);
  if (graph::base_of(whole).use_count() > 1)
    engine::PendingWork::of_this_thread(context).interpret_readers_of(graph::base_of(whole), interpreter);
  const std::lock_guard lock(cell_->value_mutex);
  if (!engine::can_overwrite(whole)) return false;

  const std::int64_t count = shape()[0];
  const std::size_t element_bytes = itemsize(dtype());
  const std::int64_t stride = view_->part.layout.stride(0);
  std::byte* target = base.host_data + view_->part.layout.offset * static_cast<std::int64_t>(element_bytes);
  std::byte* packed = stride == 1 ? target : small::scratch(0, static_cast<std::size_t>(count) * element_bytes);
  if (stride != 1) interpreter::copy_line(count, element_bytes, packed, 1, target, stride);
  program->run(packed, {packed, small::data_of(*operand)}, static_cast<std::size_t>(count), 0);
  if (stride != 1) interpreter::copy_line(count, element_bytes, target, stride, packed, 1);
  engine::note_overwritten(base);
  interpreter.count_as_launch();
  cell_->residence.note_small_use();
  return true;
}

}  // namespace tenure
