#include "compiler/schedules/reduce/reducer.hpp"

#include <algorithm>

namespace tenure::schedules {

using tracing::Value;
using Kind = ir::Reducer;

Reducer::Reducer(const Region& region, ExprId id)
    : expr_(&region.exprs[id]), id_(id), value_dtype_(region.exprs[expr_->operands[0]].dtype) {
  if (ir::finds_position(expr_->reducer)) position_dtype_ = region.exprs[expr_->operands[1]].dtype;
  const auto is_op = [&](ExprId expr, ir::Op op) {
    return region.exprs[expr].kind == ExprKind::Apply && region.exprs[expr].op == op;
  };
  const bool sums_field = is_field(value_dtype_) && expr_->kind == ExprKind::Reduce && expr_->reducer == Kind::Sum;
  if (!sums_field || !is_op(expr_->operands[0], ir::Op::Mul)) return;
  const auto factor = [&](std::size_t position) {
    const ExprId given = region.exprs[expr_->operands[0]].operands[position];
    if (!is_op(given, ir::Op::Cast)) return given;
    const ExprId source = region.exprs[given].operands[0];
    return is_field(region.exprs[source].dtype) ? source : given;
  };
  factors_ = {factor(0), factor(1)};
}

Partial Reducer::identity(int lanes) const {
  Bits bits = 0;
  switch (expr_->reducer) {
    // A floating scan starts from -0.0, so that its first result is exactly the first element, even if that is -0.0.
    case Kind::Sum:
      bits = expr_->kind == ExprKind::Scan && is_float(value_dtype_) ? float_bits(value_dtype_, -0.0) : 0;
      break;
    case Kind::Product:
    case Kind::ScaledProduct:
    case Kind::SignificandProduct: bits = integer_bits(value_dtype_, 1); break;
    case Kind::Min:
    case Kind::ArgMin: bits = highest_bits(value_dtype_); break;
    case Kind::Max:
    case Kind::ArgMax: bits = lowest_bits(value_dtype_); break;
  }
  Partial partial{tracing::constant_bits({value_dtype_, lanes}, bits)};
  // The identity has the highest position, so that it loses every tie.
  if (position_dtype_)
    partial.position = tracing::constant_bits({*position_dtype_, lanes}, highest_bits(*position_dtype_));
  return partial;
}

Partial Reducer::element(Point& point) const {
  const Partial partial{point.value(expr_->operands[0]), position_dtype_ ? point.value(expr_->operands[1]) : Value(0)};
  return partial.map([&](const Value& part) { return part.as({part.dtype(), point.lanes()}); });
}

Partial Reducer::element_if(const Value& condition, Point& point) const {
  const Partial given = element(point);
  const Partial neutral = identity(point.lanes());
  return {select(condition, given.value, neutral.value),
          position_dtype_ ? select(condition, given.position, neutral.position) : Value(0)};
}

Partial Reducer::combine(const Partial& a, const Partial& b) const {
  const bool is_native = value_dtype_ == float32 && tracing::current_target().float32_extremes;
  switch (expr_->reducer) {
    case Kind::Sum: return {a.value + b.value};
    case Kind::Product:
    case Kind::ScaledProduct:
    case Kind::SignificandProduct: return {tracing::apply(ir::combining_op(expr_->reducer), {a.value, b.value})};
    // The new element is the first operand, which keeps the NaN test out of the loop-carried dependency chain.
    case Kind::Min: return {tracing::apply(is_native ? ir::Op::Least : ir::Op::Minimum, {b.value, a.value})};
    case Kind::Max: return {tracing::apply(is_native ? ir::Op::Greatest : ir::Op::Maximum, {b.value, a.value})};
    default: break;
  }
  const Value is_earlier = b.position < a.position;
  Value wins =
      (expr_->reducer == Kind::ArgMin ? b.value < a.value : b.value > a.value) | ((b.value == a.value) & is_earlier);
  if (is_float(value_dtype_)) wins = wins | (is_nan(b.value) & (~is_nan(a.value) | is_earlier));
  if (tracing::current_target().has_groups())
    return {select(wins, b.value, a.value), select(wins, b.position, a.position)};
  // A CPU has no other threads to run while each value waits for all the tests on the one before it.
  const ir::Op extreme = expr_->reducer == Kind::ArgMin ? ir::Op::Minimum : ir::Op::Maximum;
  return {tracing::apply(extreme, {b.value, a.value}), select(wins, b.position, a.position)};
}

Partial Reducer::fold_lanes(Partial partial) const {
  for (int distance = partial.value.lanes() / 2; distance > 0; distance /= 2) {
    partial = combine(partial, partial.map([&](const Value& part) { return lanes_xor(part, distance); }));
  }
  return partial.map([](const Value& part) { return extract(part, 0); });
}

Value Reducer::result(const Partial& partial) const {
  return position_dtype_ ? convert(partial.position, expr_->dtype) : partial.value;
}

std::vector<Reducer> reducers_of(const Region& region, const ExprList& reductions) {
  std::vector<Reducer> reducers;
  reducers.reserve(reductions.size());
  for (const ExprId id : reductions) reducers.emplace_back(region, id);
  return reducers;
}

Accumulator::Accumulator(const Reducer& reducer, int lanes) : reducer_(reducer) {
  const Partial start = reducer.identity(lanes);
  if (reducer.factors()) {
    products_.emplace(ir::Type{start.value.dtype(), lanes});
    return;
  }
  variables_.emplace_back(start.value);
  if (!start.position.is_literal()) variables_.emplace_back(start.position);
}

Partial Accumulator::get() const {
  if (products_) return {products_->get()};
  return {variables_[0].get(), variables_.size() > 1 ? variables_[1].get() : Value(0)};
}

void Accumulator::add(const Partial& partial) const {
  if (products_) return products_->add({{partial.value, tracing::constant(part_dtype(partial.value.dtype()), 1)}});
  const Partial sum = reducer_.combine(get(), partial);
  variables_[0].set(sum.value);
  if (variables_.size() > 1) variables_[1].set(sum.position);
}

void Accumulator::add_element(Point& point) const {
  if (products_) return add_masked_elements({&point, 1});
  add(reducer_.element(point));
}

void Accumulator::add_masked_elements(std::span<Point> points) const {
  const auto& factors = reducer_.factors();
  if (!products_ || !factors) {
    for (Point& point : points) add(reducer_.masked_element(point));
    return;
  }
  math::PrimeField::Products products;
  for (Point& point : points) {
    Value narrow = point.value(factors->first);
    Value other = point.value(factors->second);
    if (itemsize(narrow.dtype()) > itemsize(other.dtype())) std::swap(narrow, other);
    products.emplace_back(select(point.reduced_mask(), narrow.as({narrow.dtype(), point.lanes()}), 0), other);
  }
  products_->add(products);
}

std::vector<Accumulator> accumulators_of(const Region& region, const ExprList& reductions, int lanes) {
  std::vector<Accumulator> accumulators;
  accumulators.reserve(reductions.size());
  for (const ExprId id : reductions) accumulators.emplace_back(Reducer(region, id), lanes);
  return accumulators;
}

bool sums_floats(const Region& region, const ExprList& reductions) {
  return std::ranges::any_of(reductions, [&](ExprId id) {
    const Expr& expr = region.exprs[id];
    return is_inexact(expr.dtype) && expr.reducer != Kind::Min && expr.reducer != Kind::Max;
  });
}

void for_each_block(const Frame& frame, const Range& range, const Value& length,
                    const std::function<void(const Range&)>& body) {
  tracing::for_range(frame.index(), range.begin, range.end, length, [&](const Value& begin) {
    body({begin, lesser(begin + length, range.end)});
  });
}

std::vector<Accumulator> accumulate(
    const Frame& frame, const ExprList& reductions, int lanes, const Range& range, const Value& length,
    const std::function<void(const Range&, const std::vector<Accumulator>&)>& add_range) {
  std::vector<Accumulator> totals = accumulators_of(frame.region(), reductions, lanes);
  if (!sums_floats(frame.region(), reductions)) {
    add_range(range, totals);
    return totals;
  }
  for_each_block(frame, range, length, [&](const Range& block) {
    const std::vector<Accumulator> sums = accumulators_of(frame.region(), reductions, lanes);
    add_range(block, sums);
    for (std::size_t i = 0; i < sums.size(); ++i) totals[i].add(sums[i].get());
  });
  return totals;
}

PartialArray::PartialArray(const Partial& like, std::int64_t count)
    : values_(tracing::Array::shared(like.value.dtype(), count)) {
  if (!like.position.is_literal()) positions_ = tracing::Array::shared(like.position.dtype(), count);
}

Partial PartialArray::load(const Value& index, int lanes) const {
  return {values_.load_run(index, lanes), positions_ ? positions_->load_run(index, lanes) : Value(0)};
}

void PartialArray::store(const Value& index, const Partial& partial, const Value& mask) const {
  values_.store(index, partial.value, mask);
  if (positions_) positions_->store(index, partial.position, mask);
}

}  // namespace tenure::schedules
