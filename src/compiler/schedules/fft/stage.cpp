#include "compiler/schedules/fft/stage.hpp"

#include <algorithm>
#include <bit>

namespace tenure::schedules::fft {
namespace {

using Kind = Transform::Kind;

/// The inverse transform of complex numbers is the forward one, with the parts swapped before and after. A field has
/// the inverse roots instead.
Value swapped(const Value& z) {
  if (!is_complex(z.dtype())) return z;
  const Values parts = parts_of(z);
  return from_parts({parts[1], parts[0]});
}

Value conjugate(const Value& z) {
  const Values parts = parts_of(z);
  return from_parts({parts[0], -parts[1]});
}

Value scaled(const Value& z, double factor) {
  if (factor == 1) return z;
  const Values parts = parts_of(z);
  return from_parts({parts[0] * factor, parts[1] * factor});
}

/// `last - position`.
Position mirrored(const Position& position, std::int64_t last) {
  const std::int64_t most = position.count - 1;
  return {most - position.base, position.count, last - position.offset - most};
}

/// `bit_reversed`, for a count of up to 2^16. Each step swaps neighbouring runs of bits.
Value traced_bit_reversed(Value k, std::int64_t count) {
  if (k.is_literal()) return bit_reversed(*k.integer(), count);
  const auto bits = static_cast<unsigned>(std::countr_zero(static_cast<std::uint64_t>(count)));
  const unsigned width = std::bit_ceil(bits);
  for (unsigned run = 1; run < width; run *= 2) {
    const unsigned mask = 0xffff / ((1U << run) + 1);
    const Value raised = (k & mask) << run;
    k = raised | ((k >> run) & mask);
  }
  return k >> (width - bits);
}

/// Element `q` of a butterfly that spans the whole line. In bit-reversed order, a butterfly's elements are neighbours.
Position spanning_position(const Pass& pass, const Position& butterfly, std::int64_t q, bool is_bit_reversed) {
  if (!is_bit_reversed) return butterfly + q * pass.butterflies;
  return {traced_bit_reversed(butterfly.value(), pass.butterflies) * pass.radix,
          (pass.butterflies - 1) * pass.radix + 1, bit_reversed(q, pass.radix)};
}

bool is_on_chip(const Region& region, const Expr& expr) {
  return expr.has_access() && region.accesses[expr.source].kind == AccessKind::OnChip;
}

}  // namespace

std::size_t Port::line_axis() const { return static_cast<std::size_t>(std::countr_zero(launch.tuning.fixed_axes)); }

std::optional<std::int64_t> Port::run_start() const {
  const Region& region = launch.region;
  std::optional<std::int64_t> start;
  for (const Expr& expr : region.exprs) {
    if (!is_on_chip(region, expr)) continue;
    const ir::Layout& layout = region.accesses[expr.source].layout;
    if (expr.kind == ExprKind::Gather || layout.stride(line_axis()) != 1 ||
        start.value_or(layout.offset) != layout.offset)
      return std::nullopt;
    start = layout.offset;
  }
  return start;
}

std::vector<Launch> LinePlan::launches() const {
  std::vector<Launch> all;
  for (const Stage& stage : stages) {
    all.push_back(stage.table);
    all.push_back(stage.input.launch);
    for (const Port& epilogue : stage.epilogues) all.push_back(epilogue.launch);
  }
  return all;
}

bool is_any_across(const LinePlan& plan) {
  return plan.stages[0].input.is_across || std::ranges::any_of(plan.stages, [](const Stage& stage) {
           return std::ranges::any_of(stage.epilogues, &Port::is_across);
         });
}

Value Position::is_within(std::int64_t first, std::int64_t end) const {
  if (offset >= end || offset + count <= first) return false;
  return (offset >= first ? true : base >= first - offset) & (offset + count <= end ? true : base < end - offset);
}

Position Position::kept_below(std::int64_t end) const {
  const Value is_kept = is_within(0, end);
  return is_kept.is(1) ? *this : Position{select(is_kept, value(), 0), end};
}

Point TracedPort::at_line(const Value& line) const {
  Point point(frame);
  Value rest = line;
  for (std::size_t axis = port.line_axis(); axis-- > 1;) {
    const Value extent = convert(frame.extent(axis), line.dtype());
    const Value outer = divide_sizes(rest, extent);
    point = point.at(axis, rest - outer * extent);
    rest = outer;
  }
  return point.at(0, rest);
}

Point TracedPort::at(const Point& on_line, const Position& position,
                     const std::function<Value(const Position&)>& results) {
  Point point = on_line.at(port.line_axis(), position.value());
  const Region& region = frame.region();
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    if (!is_on_chip(region, region.exprs[id]) || region.exprs[id].kind != ExprKind::Access) continue;
    const ir::Layout& layout = region.accesses[region.exprs[id].source].layout;
    if (layout.stride(port.line_axis()) == 1) point.define(id, results(position + layout.offset));
  }
  // Its other reads are made when they are needed, and may be anywhere in the line.
  frame.read_on_chip = [results](std::size_t /*slot*/, const Value& place) {
    return results({place.is_literal() ? constant(int32, place) : place, Position::anywhere});
  };
  return point;
}

Value TracedPort::element(Point point) const {
  const Value value = point.value(frame.region().outputs[0].expr);
  return value.as({value.dtype(), point.lanes()});
}

TracedStage::TracedStage(const Stage& stage)
    : transform(stage.transform),
      passes(passes_of(transform, tracing::current_target())),
      table_(stage.table),
      input(stage.input) {
  for (const Port& epilogue : stage.epilogues) epilogues.emplace_back(epilogue);
}

Value TracedStage::twiddle(const Value& index) const { return table_.access(0).array.value().load(index); }

Value TracedStage::mixed(const Value& a, const Value& b, const Value& factor) {
  return a + conjugate(b) + twiddled(a - conjugate(b), factor);
}

Source TracedStage::packed(const Source& elements, const PairSource& pairs, int lanes) const {
  const std::int64_t length = input.port.length();
  const auto zero = [this, lanes] { return Value(0).as({transform.input_dtype(), lanes}); };
  const auto padded = [=](const Value& line, const Position& position) {
    const Value is_given = position.is_within(0, length);
    return is_given.is(0) ? zero() : select(is_given, elements(line, position.kept_below(length)), zero());
  };
  return [=, this](const Value& line, const Position& k) {
    if (transform.kind == Kind::Plain) return transform.is_inverse ? swapped(padded(line, k)) : padded(line, k);
    if (transform.kind == Kind::FromReal) {
      const Position even{k.base * 2, 2 * k.count - 1, 2 * k.offset};
      const bool is_pair = pairs && (even + 1).is_within(0, length).is(1);
      return from_parts(is_pair ? pairs(line, even) : Values{padded(line, even), padded(line, even + 1)});
    }
    // The first and the last frequency of a real line are real, whatever the input holds.
    const auto frequency = [&](const Position& position) {
      Values parts = parts_of(padded(line, position));
      if (k.may_be(0)) parts[1] = select(k.value() == 0, 0, parts[1]);
      return from_parts(parts);
    };
    const Value own = frequency(k);
    return swapped(mixed(own, frequency(mirrored(k, transform.points())), conjugate(twiddle(k.value()))));
  };
}

Position TracedStage::point_position(const Pass& pass, const Position& butterfly, std::int64_t q) const {
  return spanning_position(pass, butterfly, q, pass.span == 1 && transform.has_reversed_input());
}

Position TracedStage::result_position(const Position& butterfly, std::int64_t q) const {
  return spanning_position(passes.back(), butterfly, q, transform.has_reversed_output());
}

Values TracedStage::run(const Pass& pass, Values points, const Value& phase) const {
  for (std::int64_t q = 1; q < pass.radix && pass.span > 1; ++q) {
    const Value index = phase * pass.butterfly_stride + (pass.first_twiddle + (q - 1) * pass.point_stride);
    points[q] = twiddled(points[q], twiddle(index));
  }
  Values results = butterfly(points);
  if (transform.is_inverse && is_field(transform.dtype)) std::reverse(results.begin() + 1, results.end());
  return results;
}

Value TracedStage::finished(const Value& point) const {
  return scaled(transform.is_inverse ? swapped(point) : point, transform.scale);
}

Source TracedStage::unpacked(const Source& points) const {
  return [=, this](const Value& line, Position k) {
    k.count = std::min(k.count, transform.output_length() - k.offset);
    if (transform.kind == Kind::Plain) return finished(points(line, k));
    if (transform.kind == Kind::ToReal) {
      const Value low = k.base + k.offset % 2;
      const Values pair = parts_of(finished(points(line, {low / 2, k.count / 2 + 1, k.offset / 2})));
      return select(low % 2 == 0, pair[0], pair[1]);
    }
    const std::int64_t n = transform.points();
    const auto periodic = [&](const Position& position) { return points(line, position.kept_below(n)); };
    const Value own = periodic(k);
    return scaled(mixed(own, periodic(mirrored(k, n)), twiddle(k.value())), transform.scale / 2);
  };
}

}  // namespace tenure::schedules::fft
