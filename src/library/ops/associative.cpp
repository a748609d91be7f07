// Scans and reductions with a user's operator. Each item combines one block of elements in order. The blocks' totals
// form a shorter row, which is handled the same way.

#include "tenure/lang/associative.hpp"

#include "base/error.hpp"
#include "library/lang/tracer.hpp"
#include "tenure/kernel.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

using lang::Input;
using lang::Output;
using lang::Value;

constexpr std::int64_t block_length = 32;
constexpr std::int64_t group_size = 128;
constexpr std::int64_t max_lanes = 16;

/// The state of one scan or reduction. Its kernels see the tensor as (rows, length, lanes).
class Walker {
 public:
  Walker(std::string_view name, const Tensor& x, const lang::Combine& combine, std::int64_t axis)
      : name_(name), combine_(combine), has_lane_axis_(x.ndim() > 1), rows_(x) {
    if (x.ndim() == 0) fail<ValueError>("{}: x needs an axis, but its rank is 0", name);
    const Tensor elements = has_lane_axis_ ? x : expand_dims(x, 1);
    axis_ = static_cast<std::int64_t>(resolve_axis(name, axis, x.shape().size()));
    if (axis_ == elements.ndim() - 1) fail<ValueError>("{}: axis {} holds the lanes of an element", name, axis);
    lanes_ = elements.shape().back();
    if (lanes_ < 1 || lanes_ > max_lanes)
      fail<ValueError>("{}: the last axis must hold 1 to {} lanes, not {}", name, max_lanes, lanes_);
    const Tensor moved = moveaxis(elements, {axis_}, {-2});
    batch_ = Shape(std::span(moved.shape().begin(), moved.shape().size() - 2));
    rows_ = reshape(moved, {element_count(batch_), x.shape()[static_cast<std::size_t>(axis_)], lanes_});
  }

  Tensor scan() const { return moveaxis(restored(scan(rows_)), {has_lane_axis_ ? -2 : 0}, {axis_}); }

  Tensor reduce() const {
    Tensor rows = rows_;
    if (rows.shape()[1] == 0) fail<ValueError>("{}: there are no elements to reduce", name_);
    while (rows.shape()[1] > 1) rows = totals(rows);
    return squeeze(restored(rows), has_lane_axis_ ? -2 : 0);
  }

 private:
  static std::int64_t blocks_of(const Tensor& rows) { return ceil_div(rows.shape()[1], block_length); }

  Tensor restored(const Tensor& rows) const {
    Shape shape = batch_;
    shape.push_back(rows.shape()[1]);
    if (has_lane_axis_) shape.push_back(lanes_);
    return reshape(rows, shape);
  }

  Value combined(const Value& a, const Value& b) const {
    Value result = combine_(a, b);
    if (result.lanes() != lanes_)
      lang::refuse<TypeError>("the operator gave {} lanes for elements of {}", result.lanes(), lanes_);
    return result;
  }

  /// With `carries`, which are the scanned totals, it gives every running result, and else each block's total.
  Tensor walk(const Tensor& rows, const std::optional<Tensor>& carries) const {
    const Shape shape = carries ? rows.shape() : Shape{rows.shape()[0], blocks_of(rows), lanes_};
    const Tensor result = lang::uninitialized(shape, {rows.dtype(), rows.device()});
    if (result.size() == 0) return result;
    const auto lanes = static_cast<int>(lanes_);
    const auto body = [&](const Input& x, const Input& earlier, const Output& out) {
      const Value blocks = lang::floor_divide(x.shape(1) + (block_length - 1), block_length);
      const Value row = lang::floor_divide(lang::global_id(), blocks);
      const Value block = lang::global_id() - row * blocks;
      lang::if_(row >= x.shape(0), lang::return_);
      const Value start = block * block_length;
      lang::Var running(x.load({row, start, 0}, lanes));
      lang::Var next(start + 1);
      if (carries) {
        lang::if_(
            block == 0,
            [&] {
              out.store({row, 0, 0}, running);
            },
            [&] {
              running = earlier.load({row, block - 1, 0}, lanes);
              next = start;
            });
      }
      for (const Value& at : lang::range(next, lang::minimum(start + block_length, x.shape(1)))) {
        running = combined(running, x.load({row, at, 0}, lanes));
        if (carries) out.store({row, at, 0}, running);
      }
      if (!carries) out.store({row, block, 0}, running);
    };
    const Grid grid{{ceil_div(rows.shape()[0] * blocks_of(rows), group_size)}, {group_size}};
    return kernel({.name = std::string(name_)}, body)(grid, rows, carries.value_or(rows), result);
  }

  Tensor totals(const Tensor& rows) const { return walk(rows, std::nullopt); }
  /// A single block never reads a carry, so `rows` is passed as a placeholder.
  Tensor scan(const Tensor& rows) const { return walk(rows, blocks_of(rows) > 1 ? scan(totals(rows)) : rows); }

  std::string_view name_;
  const lang::Combine& combine_;
  bool has_lane_axis_;
  std::int64_t axis_ = 0;
  std::int64_t lanes_ = 1;
  Shape batch_;
  Tensor rows_;
};

}  // namespace

Tensor associative_scan(const Tensor& x, const lang::Combine& combine, const AssociativeOptions& options) {
  return Walker("associative_scan", x, combine, options.axis).scan();
}

Tensor associative_reduce(const Tensor& x, const lang::Combine& combine, const AssociativeOptions& options) {
  return Walker("associative_reduce", x, combine, options.axis).reduce();
}

}  // namespace tenure
