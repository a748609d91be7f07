#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tenure/detail/host_scalar.hpp"
#include "tenure/detail/shared_memory.hpp"
#include "tenure/tensor.hpp"

namespace tenure::core {
class Placing;
}

#pragma GCC visibility push(default)
namespace tenure {

/// A variable that aliases as NumPy's arrays do; the arrays of Python and of PROGRAM are these. Copies of a handle and
/// its views share a cell that holds the current value of their base. Values stay immutable: a write puts a new one
/// into the cell, and a Tensor that was read before keeps the old one. Only memory that is shared with another library
/// is written where it is. Threads may share handles, and each write is atomic.
class Handle {
 public:
  using Function = std::function<Tensor(const Tensor&)>;

  /// A new cell. It takes a snapshot of memory that another library may write.
  explicit Handle(const Tensor& value) : Handle(Tensor(value)) {}
  /// The same for a temporary, which may then only be destroyed.
  explicit Handle(Tensor&& value);
  /// A new cell that shares memory with another library: it sees that library's writes, and assignments write that
  /// memory.
  static Handle following(const Tensor& value);

  /// A new cell whose elements are laid out with the axes in this order, the outermost first. The value is only
  /// rearranged if its memory is written or shared; the order decides `strides`, and which reshapes are views.
  static Handle in_order(Tensor&& value, const Shape& axes);
  /// A new cell for a result that broadcasts these operands, in the order that NumPy's would have. They may be null.
  static Handle like(Tensor&& value, std::span<const Handle* const> operands);
  /// That order, for a result of this rank.
  static Shape order_for(std::size_t rank, std::span<const Handle* const> operands);

  const Shape& shape() const;
  DType dtype() const;
  /// "auto" for an automatic array, which moves between the host and a GPU: see `automatic.hpp`.
  Device device() const;
  /// Where the value is now.
  Device location() const;
  bool is_automatic() const;
  /// For a new cell that no second thread can see. Its value is on the host, or where a placed call has put it.
  void make_automatic() const;
  /// Whether this stands for one of NumPy's scalars: it has rank 0, and is no view. An in-place operator makes a new
  /// one in its place. `index({ellipsis})` gives an array of rank 0.
  bool is_scalar() const { return !view_ && shape().empty(); }
  /// The value now.
  Tensor value() const;
  Operand operand() const;

  /// NumPy's `x[entries]`: an alias if the entries are basic and leave an axis or have an ellipsis, else a new cell.
  Handle index(const std::vector<Index>& entries) const;
  /// The same, but integer tensors of rank 0 count as basic, as NumPy's scalars do. They are not read back.
  Handle index_by_scalars(const std::vector<Index>& entries) const;
  /// The alias that `rearrange` describes, if there is one: it must be composed of functions that give views, such as
  /// `reshape` and `flip`. It is called on a placeholder with this shape and another dtype.
  std::optional<Handle> view(const Function& rearrange) const;
  /// The same for a function that gives several views.
  std::vector<Handle> views(const std::function<std::vector<Tensor>(const Tensor&)>& cut) const;
  /// An alias with the axes from `first` on in the opposite order.
  Handle with_axes_reversed(std::size_t first) const;
  /// Aliases of the real parts (0) or the imaginary parts (1) of complex elements, and of the bytes as another dtype.
  Handle component(int which) const;
  Handle reinterpreted(DType dtype) const;
  /// An alias with any strides, in bytes, from this one's first element. Throws ValueError if it would reach outside
  /// the cell. It is read-only if its elements may overlap.
  Handle strided(const Shape& shape, const Shape& strides_bytes) const;
  /// In bytes, as NumPy's array would have them.
  Shape strides() const;
  /// Whether the elements are packed with the last axis innermost, and with the first.
  bool is_row_major() const;
  bool is_column_major() const;
  /// False for an alias that was made from another handle.
  bool owns_cell() const;
  /// An alias of all of the cell.
  Handle base() const;
  /// A place where a binding may note the object that owns the cell.
  void*& owner() const;
  /// Whether the spans of both overlap in one cell, and whether an element's bytes do.
  bool may_overlap(const Handle& other) const;
  bool overlaps(const Handle& other) const;
  /// Whether this alias has another dtype than its cell, or is a component. Then it has no memory to `share`.
  bool is_converted() const;
  /// An alias that refuses writes.
  Handle read_only() const;
  /// The same handle, as NumPy's `setflags(write=...)` leaves it.
  Handle with_writability(bool is_writable) const;
  /// False for a broadcast view too.
  bool is_writable() const;
  /// Whether both are copies of one handle, like Python's `is`. Two views that were created separately are not.
  bool is(const Handle& other) const { return cell_ == other.cell_ && view_ == other.view_; }

  /// Short cuts for one element of a tensor on `cpu` that is evaluated, with one position for each axis. They return
  /// false, and do nothing, where the general function has to be called.
  bool read_element(std::span<const std::int64_t> positions, HostScalar& element) const;
  bool write_element(std::span<const std::int64_t> positions, const HostScalar& value) const;
  /// The same for short vectors of floats: `dot(x, other)`, and `x = function(x, other)`.
  bool dot_at_once(const Handle& other, HostScalar& result) const;
  bool update_at_once(const ScalarFunction& function, const Handle& other) const;
  /// Whether the host has assigned to the cell in place, as a loop over its elements does.
  bool is_assigned_by_host() const;
  /// Evaluates a scalar that is small pending work, so that `read_element` can read it.
  void evaluate_small_scalar() const;

  /// `x[entries] = value`. Throws ValueError unless the handle is writable.
  void set(const std::vector<Index>& entries, const Operand& value) const;
  /// The same, but `value` is read as part of the atomic write.
  void set(const std::vector<Index>& entries, const Handle& value) const;
  /// `x[...] = change(x)` as one atomic step. `change` must use no handle.
  void update(const Function& change) const;

  /// `Tensor::delete_` for the cell, and so for every alias. Throws ValueError for a view of part of a cell that has
  /// other handles.
  void delete_() const;
  bool is_deleted() const;

  /// Evaluates the value, and lends its memory to another library; see `SharedMemory`. An automatic array moves to the
  /// host, and stays there meanwhile.
  SharedMemory share(const ShareOptions& options = {}) const;
  /// False if `share` would read a streamed file, or compute far more of the cell than this handle shows.
  bool is_cheap_to_share() const;
  /// Whether `share` would give a stride below zero.
  bool has_negative_strides() const;

 private:
  friend struct HandleAccess;

  struct Cell;
  struct View;

  Handle(std::shared_ptr<Cell> cell, std::shared_ptr<const View> view);
  View own_view() const;
  /// The dtype that this handle's positions count in, and how many such elements the cell holds.
  DType element_dtype() const;
  std::int64_t cell_elements() const;
  /// Among the cell's row-major positions; negative if one is out of range, or known only at run time.
  std::int64_t position_of(std::span<const std::int64_t> positions) const;
  bool is_short_line() const;
  Handle alias(View view) const;
  /// A placeholder that holds this handle's positions in the cell, and the alias for a view of that.
  Tensor positions() const;
  Handle alias_at(const Tensor& positions) const;
  Tensor part_of(const Tensor& whole) const;
  /// The value of an automatic array, on the device of the call.
  Tensor placed_value(core::Placing& call) const;
  /// Lets the call that this thread is in make a new cell automatic.
  void offer_to_call() const;
  /// These four are for a thread that holds the cell's lock.
  void list_if_on_gpu() const;
  void prepare_to_write() const;
  void assign(const std::vector<Index>& entries, const Operand& value) const;
  void assign_converted(const std::vector<Index>& entries, const Operand& value) const;

  std::shared_ptr<Cell> cell_;
  /// Null for the whole of a writable base.
  std::shared_ptr<const View> view_;
};

}  // namespace tenure
#pragma GCC visibility pop
