#include "compiler/schedules/linalg/team.hpp"

#include <algorithm>
#include <bit>

#include "base/shape.hpp"

namespace tenure::schedules::linalg {
namespace {

/// An odd stride spreads both a row and a column over the banks of shared memory.
int column_stride_for(const Team::Shape& shape, int rows, int columns) {
  return shape.size() > 1 && columns > 1 ? rows | 1 : rows;
}

/// Neighbouring teams start in neighbouring banks.
std::int64_t team_stride_for(const Team::Shape& shape, int rows, int columns) {
  const std::int64_t size = std::int64_t{column_stride_for(shape, rows, columns)} * columns;
  return shape.count == 1 ? size : round_up(size, shape.size()) | shape.size();
}

/// The literals that an index could be.
Span candidates_for(const Value& index, const Value& extent) {
  return index.is_literal() ? Span{index, index + 1} : Span{0, extent};
}

/// Leaves every item of `count` neighbours with the combination of their values.
Values butterfly(Values own, const Team::Combine& combine, int count) {
  for (int distance = 1; distance < count; distance *= 2) {
    Values other;
    for (const Value& value : own) other.push_back(items_xor(value, distance));
    own = combine(own, other);
  }
  return own;
}

}  // namespace

Matrix::Matrix(ir::Type type, int rows, int columns) : type_(type), rows_(rows), columns_(columns) {
  while (std::ssize(registers_) < std::int64_t{rows} * columns) registers_.emplace_back(Value(0).as(type));
}

Matrix::Matrix(const tracing::Array& array, Value first, Value rows, Value columns, Value column_stride, int lanes)
    : type_{tracing::current_kernel().memories[array.memory()].dtype, lanes},
      rows_(rows),
      columns_(columns),
      array_(array),
      first_(first),
      column_stride_(column_stride) {}

Value Matrix::place_of(const Value& row, const Value& column) const {
  const auto widened = [&](const Value& x) {
    return x.is_literal() || first_.is_literal() ? x : convert(x, first_.dtype());
  };
  const Value place = (first_ + widened(column) * widened(column_stride_) + widened(row)) * type_.lanes;
  return place.lanes() == 1 ? place : place + tracing::lane_ids({int32, type_.lanes});
}

void Matrix::for_each_candidate(const Value& row, const Value& column,
                                const std::function<void(const tracing::Variable&, const Value&)>& visit) const {
  const Span rows = candidates_for(row, rows_);
  const Span columns = candidates_for(column, columns_);
  for (std::int64_t j = *columns.begin.integer(); j < *columns.end.integer(); ++j) {
    for (std::int64_t i = *rows.begin.integer(); i < *rows.end.integer(); ++i)
      visit(registers_.at(static_cast<std::size_t>(j * *rows_.integer() + i)), (row == i) & (column == j));
  }
}

Value Matrix::operator()(const Value& row, const Value& column) const {
  if (array_) return array_->load_run(place_of(row, column), type_.lanes);
  std::optional<Value> value;
  for_each_candidate(row, column, [&](const tracing::Variable& element, const Value& is_meant) {
    value = value ? select(is_meant, element.get(), *value) : element.get();
  });
  return value.value();
}

void Matrix::set(const Value& row, const Value& column, const Value& value) const {
  if (array_) return array_->store(place_of(row, column), value.as(type_));
  for_each_candidate(row, column, [&](const tracing::Variable& element, const Value& is_meant) {
    element.set(select(is_meant, value.as(type_), element.get()));
  });
}

Team::Team(const Shape& shape) : shape_(shape) {
  if (shape.group_size() == 1) return;
  const Value id = tracing::item_id(int32);
  if (shape.count > 1) number_ = id >> std::countr_zero(static_cast<unsigned>(shape.size()));
  if (shape.size() > 1) item_ = id & (shape.size() - 1);
  if (shape.width > 1) x_ = id & (shape.width - 1);
  if (shape.height > 1) y_ = item_ >> std::countr_zero(static_cast<unsigned>(shape.width));
}

Matrix Team::matrix(DType dtype, int rows, int columns) const {
  if (shape_.is_unrolled) return {{dtype, shape_.lanes}, rows, columns};
  const std::int64_t team_stride = team_stride_for(shape_, rows, columns);
  return {tracing::Array::shared(dtype, team_stride * shape_.count * shape_.lanes),
          number_ * team_stride,
          rows,
          columns,
          column_stride_for(shape_, rows, columns),
          shape_.lanes};
}

std::int64_t Team::matrix_bytes(const Shape& shape, DType dtype, int rows, int columns) {
  const std::int64_t elements = team_stride_for(shape, rows, columns) * shape.count * shape.lanes;
  return shape.is_unrolled ? 0 : round_up(elements * static_cast<std::int64_t>(itemsize(dtype)), 16);
}

void Team::sync() const {
  if (shape_.size() > 1) tracing::barrier();
}

void Team::in_batches(const Span& span, const Value& offset, int step, int count,
                      const std::function<void(const std::vector<Line>&)>& body) const {
  if (shape_.is_unrolled) {
    for (std::int64_t index = *span.begin.integer(); index < *span.end.integer(); ++index) body({{index}});
    return;
  }
  // No span starts below zero, so a fixed end bounds the number of steps.
  const Value longest = span.begin.is_literal() ? span.end - span.begin : span.end;
  if (longest.is_literal() && *longest.integer() <= 0) return;
  if (longest.is_literal()) count = static_cast<int>(std::min<std::int64_t>(count, ceil_div(*longest.integer(), step)));
  const bool is_even = longest.is_literal() && span.begin.is_literal() && *longest.integer() % (step * count) == 0;
  const auto batch_from = [&](const Value& first, bool is_full) {
    std::vector<Line> batch = {{first}};
    for (int turn = 1; turn < count; ++turn) {
      const Value index = first + turn * step;
      batch.push_back(is_full ? Line{index} : Line{lesser(index, span.end - 1), index < span.end});
    }
    body(batch);
  };
  const Value first = span.begin + offset;
  if (longest.is_literal() && *longest.integer() <= std::int64_t{step} * count)
    return tracing::if_then(is_even ? true : first < span.end, [&] { batch_from(first, is_even); });
  // Where one item adds up a whole row, the masks would take as long as the additions, so only the last batch has them.
  const bool splits_tail =
      !is_even && step == 1 && count >= 4 && std::has_single_bit(static_cast<unsigned>(count)) && !longest.is_literal();
  const Value end = splits_tail ? span.end - ((span.end - first) & (count - 1)) : span.end;
  tracing::for_range(int32, first, end, step * count,
                     [&](const Value& next) { batch_from(next, is_even || splits_tail); });
  if (splits_tail) tracing::if_then((first <= end) & (end < span.end), [&] { batch_from(end, false); });
}

void Team::update(const Span& span, const Value& offset, int step, const Compute& compute, const Store& store) const {
  in_batches(span, offset, step, shape_.loads_in_flight, [&](const std::vector<Line>& batch) {
    std::vector<Values> values;
    values.reserve(batch.size());
    for (const Line& element : batch) values.push_back(compute(element.index));
    for (std::size_t turn = 0; turn < batch.size(); ++turn)
      tracing::if_then(batch[turn].is_valid, [&] { store(batch[turn].index, values[turn]); });
  });
}

Values Team::fold(const Span& span, const Value& offset, int step, const Values& start,
                  const std::function<Values(const Values&, const Value&)>& add) const {
  const std::vector<tracing::Variable> totals(start.begin(), start.end());
  const auto current = [&] {
    Values values;
    for (const tracing::Variable& total : totals) values.push_back(total.get());
    return values;
  };
  in_batches(span, offset, step, shape_.loads_in_flight, [&](const std::vector<Line>& batch) {
    for (const Line& element : batch) {
      const Values before = current();
      const Values after = add(before, element.index);
      for (std::size_t at = 0; at < totals.size(); ++at)
        totals[at].set(select(element.is_valid, after[at], before[at]));
    }
  });
  return current();
}

void Team::loop(const Span& span, const Body& body) const {
  in_batches(span, 0, 1, 1, [&](const std::vector<Line>& batch) { body(batch[0].index); });
}

Value Team::fold(const Span& span, const Value& start, const Step& step) const {
  return fold(span, 0, 1, {start},
              [&](const Values& total, const Value& index) { return Values{step(total[0], index)}; })[0];
}

void Team::repeat_while(int most, const std::function<Value()>& sweep) const {
  const tracing::Variable left(tracing::constant(int32, most));
  const auto either = [](const Values& a, const Values& b) { return Values{a[0] | b[0]}; };
  tracing::while_loop([&] { return left.get() > 0; },
                      [&] {
                        const Value own = convert(any_lane(sweep()), int32);
                        const Value goes_on =
                            combine_within({own}, either, shape_.size() > 1 ? shape_.group_size() : 1)[0];
                        left.set((left.get() - 1) * goes_on);
                      });
}

void Team::each(const Span& span, const Body& body) const {
  in_batches(span, item_, shape_.size(), 1, [&](const std::vector<Line>& batch) { body(batch[0].index); });
}

void Team::update(const Span& span, const Compute& compute, const Store& store) const {
  update(span, item_, shape_.size(), compute, store);
}

Value Team::sum(const Span& span, DType dtype, const Step& step) const {
  const auto add = [&](const Values& total, const Value& index) { return Values{step(total[0], index)}; };
  return combine(fold(span, item_, shape_.size(), {constant(dtype, 0)}, add), add_each)[0];
}

Values Team::combine_within(Values own, const Combine& combine, int item_count) const {
  const int subgroup = tracing::current_target().user_subgroup_size();
  own = butterfly(std::move(own), combine, std::min(item_count, subgroup));
  if (item_count <= subgroup) return own;

  const Value id = tracing::item_id(int32);
  const int part_count = item_count / subgroup;
  std::vector<tracing::Array> parts;
  parts.reserve(own.size());
  for (const Value& value : own) {
    parts.push_back(tracing::Array::shared(value.dtype(), shape_.group_size() / subgroup));
    parts.back().store(id / subgroup, value, (id & (subgroup - 1)) == 0);
  }
  tracing::barrier();
  const int at_once = std::min(part_count, subgroup);
  for (int first = 0; first < part_count; first += at_once) {
    Values part;
    for (const tracing::Array& array : parts)
      part.push_back(array.load(id / item_count * part_count + (id & (at_once - 1)) + first));
    own = first == 0 ? part : combine(own, part);
  }
  tracing::barrier();
  return butterfly(std::move(own), combine, at_once);
}

void Team::each_line(const Span& lines, const std::function<void(const Line&)>& body) const {
  if (shape_.width > 1) return each_line_together(lines, body);
  each(lines, [&](const Value& index) { body({index}); });
}

void Team::each_line_together(const Span& lines, const std::function<void(const Line&)>& body) const {
  in_batches(lines, 0, shape_.height, 1, [&](const std::vector<Line>& batch) {
    const Value index = batch[0].index + y_;
    body(shape_.height == 1 ? Line{index} : Line{lesser(index, lines.end - 1), index < lines.end});
  });
}

void Team::update_along(const Line& line, const Span& span, const Compute& compute, const Store& store) const {
  tracing::if_then(line.is_valid, [&] { update(span, x_, shape_.width, compute, store); });
}

Values Team::combine_along(Values own, const Combine& combine) const {
  return butterfly(std::move(own), combine, shape_.width);
}

Values Team::fold_along(const Line& line, const Span& span, const Values& start,
                        const std::function<Values(const Values&, const Value&)>& step) const {
  const std::vector<tracing::Variable> totals(start.begin(), start.end());
  tracing::if_then(line.is_valid, [&] {
    const Values own = fold(span, x_, shape_.width, start, step);
    for (std::size_t at = 0; at < totals.size(); ++at) totals[at].set(own[at]);
  });
  Values values;
  for (const tracing::Variable& total : totals) values.push_back(total.get());
  return values;
}

Value Team::sum_along(const Line& line, const Span& span, DType dtype, const Step& step) const {
  const auto add = [&](const Values& total, const Value& index) { return Values{step(total[0], index)}; };
  return combine_along(fold_along(line, span, {constant(dtype, 0)}, add), add_each)[0];
}

Values add_each(const Values& a, const Values& b) {
  Values sums;
  for (std::size_t at = 0; at < a.size(); ++at) sums.push_back(a[at] + b[at]);
  return sums;
}

}  // namespace tenure::schedules::linalg
