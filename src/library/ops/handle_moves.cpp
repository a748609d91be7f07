// The parts of Handle that move an automatic array between the host and a GPU.

#include <mutex>
#include <vector>

#include "engine/evaluation/pending_checks.hpp"
#include "library/core/moves.hpp"
#include "library/ops/handle_cell.hpp"

namespace tenure {
namespace {

using Cell = HandleAccess::Cell;

/// The automatic cells that have been on a GPU. It does not keep them alive.
class GpuCells {
 public:
  static GpuCells& all() {
    static GpuCells& cells = *new GpuCells();
    return cells;
  }

  void add(const std::shared_ptr<Cell>& cell) {
    const std::lock_guard lock(mutex_);
    if (cells_.size() >= prune_size_) {
      std::erase_if(cells_, [](const std::weak_ptr<Cell>& each) { return each.expired(); });
      prune_size_ = 2 * cells_.size() + 64;
    }
    cells_.push_back(cell);
  }

  std::vector<std::weak_ptr<Cell>> list() {
    const std::lock_guard lock(mutex_);
    return cells_;
  }

 private:
  SpinLock mutex_;
  std::vector<std::weak_ptr<Cell>> cells_;
  std::size_t prune_size_ = 0;
};

runtime::Context& host() { return core::context_for(Device("cpu")); }

/// A move is a read, and so would use up the error of an assignment with a bad index. This leaves that to the next one.
void move_with_its_errors(Cell& cell) {
  try {
    cell.move_to_host();
  } catch (const IndexError& error) {
    cell.move_to_host();
    const auto describe = [message = std::string(error.what())](std::int64_t) { return message; };
    const graph::DeferredCheck failed(graph::make_scalar(host(), int64, 0), describe,
                                      graph::DeferredCheck::describe_any_index, nullptr);
    const graph::NodePtr value = core::node_of(cell.value);
    const auto checks = std::make_shared<const graph::CheckList>(1, engine::guard_from(failed, *value));
    cell.replace(core::wrap(engine::record_copy(value, checks)));
  }
}

}  // namespace

void Handle::Cell::count_gpu_bytes() {
  const graph::Node& node = *TensorAccess::node(value);
  const bool is_on_gpu = !node.context.properties().is_host && !node.is_deleted;
  std::int64_t bytes = 0;
  if (is_on_gpu || spare) {
    const std::int64_t elements = node.is_expansion() ? node.footprint.load(std::memory_order_relaxed) : node.size;
    bytes = elements * static_cast<std::int64_t>(itemsize(dtype));
  }
  if (bytes != gpu_bytes) core::automatic_gpu_bytes += bytes - std::exchange(gpu_bytes, bytes);
}

void Handle::list_if_on_gpu() const {
  if (!cell_->context().properties().is_host && !std::exchange(cell_->is_listed, true)) GpuCells::all().add(cell_);
}

void Handle::offer_to_call() const {
  core::Placing* call = core::Placing::current;
  if (call != nullptr && call->adopts(cell_->residence, *TensorAccess::node(cell_->value))) make_automatic();
}

void Handle::Cell::move_to(runtime::Context& target) {
  const graph::NodePtr here = core::node_of(value);
  if (&here->context == &target) return;
  const graph::NodePtr there = spare && &spare->context == &target ? spare : core::moved(here, target);
  // Work that is pending on both sides would be computed on both.
  const auto is_stored = [](const graph::NodePtr& node) { return graph::base_of(node)->is_evaluated.load(); };
  replace(core::wrap(there), is_stored(here) && is_stored(there) ? here : nullptr);
  residence.regret = 0;
  residence.small_uses = 0;
}

void Handle::prepare_to_write() const {
  if (!cell_->is_automatic || cell_->value.is_deleted()) return;
  if (core::Placing* call = core::Placing::current) {
    runtime::Context& context = call->context();
    if (core::can_move(*core::node_of(cell_->value))) cell_->move_to(context);
    list_if_on_gpu();
  }
  if (cell_->spare) cell_->replace(cell_->value);
}

void Handle::Cell::move_to_host() {
  if (!is_automatic || value.is_deleted()) return;
  move_to(host());
  if (spare) replace(value);
}

Tensor Handle::placed_value(core::Placing& call) const {
  runtime::Context& context = call.context();
  Tensor whole = cell_->read();
  if (&core::context_of(whole) != &context && call.moves_whole(cell_->residence)) {
    // Another thread may be assigning to the array, and waiting for one that this thread has locked.
    if (const std::unique_lock lock(cell_->writer_mutex, std::try_to_lock); lock) {
      if (core::can_move(*core::node_of(cell_->value))) cell_->move_to(context);
      list_if_on_gpu();
      whole = cell_->value;
    }
  }
  return core::wrap(core::moved(core::node_of(part_of(whole)), context));
}

ops::Alias ops::Alias::on(runtime::Context& context) const {
  return {shape, layout, shift ? std::optional(core::wrap(core::moved(core::node_of(*shift), context))) : std::nullopt,
          shift_step};
}

bool Handle::is_automatic() const { return cell_->is_automatic; }

void Handle::make_automatic() const {
  cell_->is_automatic = true;
  if (cell_->context().properties().is_host) return;
  cell_->count_gpu_bytes();
  list_if_on_gpu();
}

Device Handle::location() const { return cell_->context().device(); }

void ops::move_automatic_arrays_to_host() {
  for (const std::weak_ptr<Cell>& listed : GpuCells::all().list()) {
    const std::shared_ptr<Cell> cell = listed.lock();
    if (!cell) continue;
    const runtime::InterruptibleLock lock(cell->writer_mutex);
    // A fork has nobody to raise an error to. The array then stays where it is, and whoever reads it gets the error.
    try {
      move_with_its_errors(*cell);
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace tenure
