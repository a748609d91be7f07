#include "tenure/lang/control.hpp"

#include "library/lang/tracer.hpp"

namespace tenure::lang {
namespace {

tracing::Value as_condition(const Value& condition) {
  if (condition.lanes() != 1) refuse<TypeError>("a condition must be one value, not a vector of {}", condition.lanes());
  return Tracer::current().typed(condition, bool_);
}

/// The loop's iteration count if its bounds are constants; otherwise zero.
std::uint64_t constant_trip_count(const Range& from, const Range& to, const Range& by) {
  if (!from.only_value() || !to.only_value() || !by.only_value()) return 0;
  const Range::Wide trips = (to.low - from.low + by.low + (by.low > 0 ? -1 : 1)) / by.low;
  return static_cast<std::uint64_t>(std::max<Range::Wide>(trips, 0));
}

}  // namespace

namespace detail {

std::int32_t begin_if(const Value& condition) { return Tracer::current().flow.begin_if(as_condition(condition)); }
std::int32_t begin_else() { return Tracer::current().flow.begin_else(); }
void end_block(std::int32_t block) { Tracer::current().flow.end_block(block); }

std::int32_t begin_while(const std::function<Value()>& condition) {
  return Tracer::current().flow.begin_loop([&] { return as_condition(condition()); }, false);
}

std::pair<std::int32_t, Value> begin_range(const Value& start, const Value& stop, const Value& step) {
  Tracer& tracer = Tracer::current();
  const tracing::Value first = tracer.index(start, "a range's start");
  const tracing::Value end = tracer.index(stop, "a range's stop");
  const tracing::Value stride = tracer.index(step, "a range's step");
  const Range from = tracer.range(first);
  const Range to = tracer.range(end);
  const Range by = tracer.range(stride);
  if (by.only_value() == 0) refuse<ValueError>("a range's step must not be zero");

  const Range range{by.low >= 0 ? from.low : std::min(from.low, to.low + 1),
                    by.high <= 0 ? from.high : std::max(from.high, to.high - 1),
                    std::min(from.zero_bits, by.zero_bits)};
  // A GPU takes two instructions for each step of a 64-bit counter, and does not turn it into constant offsets.
  const bool is_narrow = tracing::current_target().has_groups() && from.is_within(Range::of(int32)) &&
                         to.is_within(Range::of(int32)) && by.is_within(Range::of(int32)) &&
                         Range{range.low + by.low, range.high + by.high}.is_within(Range::of(int32));
  const auto as_counted = [&](const tracing::Value& x) { return convert(x, is_narrow ? int32 : int64); };
  const tracing::Variable counter(as_counted(first));
  // Track overflow in a separate flag, so that the counter stays a plain induction variable.
  std::optional<tracing::Variable> has_wrapped;
  if (!Range{range.low + by.low, range.high + by.high}.is_within(Range::of(int64)))
    has_wrapped.emplace(tracing::constant(bool_, false));
  const auto is_before = [&](const tracing::Value& a, const tracing::Value& b) {
    if (by.low > 0) return a < b;
    return by.high < 0 ? a > b : ((stride > 0) & (a < b)) | ((stride < 0) & (a > b));
  };
  const auto goes_on = [&] {
    const tracing::Value is_inside = is_before(counter.get(), as_counted(end));
    return has_wrapped ? is_inside & ~has_wrapped->get() : is_inside;
  };
  const ir::ValueId loop = tracer.flow.begin_loop(goes_on, true);
  tracing::current_kernel().code[static_cast<std::size_t>(loop)].attribute = constant_trip_count(from, to, by);
  const tracing::Value count = counter.get();
  const tracing::Value position = convert(count, int64);
  tracer.assume(position, range);
  // Advance the counter before the body, so that `continue_` does not skip that.
  const tracing::Value next = count + as_counted(stride);
  counter.set(next);
  if (has_wrapped) has_wrapped->set(is_before(next, count));
  return {loop, tracer.wrap(position)};
}

}  // namespace detail

void if_(const Value& condition, const Body& then, const Body& otherwise) {
  const std::int32_t first = detail::begin_if(condition);
  then();
  if (!otherwise && tracing::current_kernel().size() == first + 1)
    refuse<ValueError>("an if_ has nothing in it; the host's `return` only leaves the lambda, so write return_()");
  detail::end_block(first);
  if (!otherwise) return;
  const std::int32_t second = detail::begin_else();
  otherwise();
  detail::end_block(second);
}

void while_(const std::function<Value()>& condition, const Body& body) {
  const std::int32_t loop = detail::begin_while(condition);
  body();
  detail::end_block(loop);
}

void break_() { Tracer::current().flow.leave(Flow::Exit::Break); }
void continue_() { Tracer::current().flow.leave(Flow::Exit::Continue); }
void return_() { Tracer::current().flow.leave(Flow::Exit::Return); }

}  // namespace tenure::lang
