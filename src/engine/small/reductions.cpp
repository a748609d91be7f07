// Reductions, scans and matrix products of small nodes. Floats are combined in the order of the CPU's schedules.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "compiler/interpreter/element_program.hpp"
#include "compiler/interpreter/strided.hpp"
#include "compiler/schedules/contraction/tiling.hpp"
#include "compiler/schedules/launch.hpp"
#include "engine/small/operands.hpp"
#include "engine/small/primitives.hpp"

namespace tenure::small {
namespace {

using interpreter::ElementProgram;
using ir::Reducer;

/// The sizes of a matrix with a line for each step of a reduction.
struct Lines {
  std::size_t bytes_of(std::int64_t lines) const { return static_cast<std::size_t>(lines * width) * element_bytes; }

  std::size_t element_bytes = 0;
  std::int64_t length = 1;
  std::int64_t width = 1;
};

/// The input of a Reduce or a Scan as a matrix, with a line for each step along the reduced axes. So each step is one
/// elementwise operation on all the results.
struct Steps : Lines {
  explicit Steps(const graph::Node& node) : Lines{itemsize(node.inputs[0]->dtype())}, input(*node.inputs[0]) {
    const Shape& shape = input.shape();
    length = element_count(shape, node.operation.axes);
    width = input.size / length;
    layout.strides = Shape::filled(shape.size(), 0);
    std::int64_t along_line = 1;
    std::int64_t across_lines = width;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      std::int64_t& stride = has_axis(node.operation.axes, axis) ? across_lines : along_line;
      layout.strides[axis] = stride;
      stride *= shape[axis];
    }
  }

  const std::byte* elements() const {
    if (ir::is_packed(input.shape(), layout)) return packed_input(input, 0);
    std::byte* copy = scratch(0, input.size_bytes());
    interpreter::copy_strided(input.shape(), element_bytes, copy, layout, base_data_of(input), graph::layout_of(input));
    return copy;
  }

  const graph::Node& input;
  /// Where each element of the input is in the matrix.
  ir::Layout layout;
};

/// A reducer's identity and its combining step, as `schedules::Reducer` has them.
class Combiner {
 public:
  explicit Combiner(const graph::Node& node) : Combiner(node.operation.reducer, node.dtype(), node.context.target()) {}
  Combiner(Reducer reducer, DType dtype, const ir::Target& target)
      : reducer_(reducer),
        // A sum of complex numbers is two sums, which need not be taken apart.
        dtype_(reducer_ == Reducer::Sum ? part_dtype(dtype) : dtype),
        parts_(reducer_ == Reducer::Sum ? part_count(dtype) : 1),
        program_(ElementProgram::of(ir::combining_op(reducer_), dtype_, dtype_, target)) {}

  bool compares() const { return reducer_ == Reducer::Min || reducer_ == Reducer::Max; }

  void fill_with_identity(std::byte* elements, std::int64_t count) const {
    if (reducer_ == Reducer::Sum) {
      std::memset(elements, 0, static_cast<std::size_t>(count * parts_) * itemsize(dtype_));
      return;
    }
    const Bits first = !compares()                ? integer_bits(dtype_, 1)
                       : reducer_ == Reducer::Min ? highest_bits(dtype_)
                                                  : lowest_bits(dtype_);
    const std::array<Bits, 4> element = {first};
    interpreter::copy_line(count, itemsize(dtype_), elements, 1, element.data(), 0);
  }

  void combine(std::byte* result, const std::byte* earlier, const std::byte* later, std::int64_t count) const {
    if (compares()) std::swap(earlier, later);
    program_.run(result, {earlier, later}, static_cast<std::size_t>(count * parts_), 0);
  }

  /// Combines `totals` with each of some packed lines of `count` elements in turn.
  void combine_lines(std::byte* totals, const std::byte* lines, std::int64_t line_count, std::int64_t count) const {
    if (reducer_ == Reducer::Sum && is_float(dtype_))
      return interpreter::add_lines(dtype_, totals, lines, line_count, count * parts_);
    const std::size_t line_bytes = static_cast<std::size_t>(count * parts_) * itemsize(dtype_);
    for (std::int64_t line = 0; line < line_count; ++line, lines += line_bytes) combine(totals, totals, lines, count);
  }

 private:
  Reducer reducer_;
  DType dtype_;
  int parts_;
  const ElementProgram& program_;
};

template <class T>
void find_positions(const Steps& steps, bool finds_least, std::int64_t* positions) {
  const auto* elements = reinterpret_cast<const T*>(steps.elements());
  for (std::int64_t column = 0; column < steps.width; ++column) {
    std::int64_t best = 0;
    T extreme = elements[column];
    // The first NaN wins.
    for (std::int64_t step = 1; step < steps.length && !std::isnan(extreme); ++step) {
      const T next = elements[step * steps.width + column];
      if (finds_least ? next >= extreme : next <= extreme) continue;
      best = step;
      extreme = next;
    }
    positions[column] = best;
  }
}

void find_positions(const graph::Node& node, std::byte* result) {
  const Steps steps(node);
  const DType dtype = steps.input.dtype();
  const auto find = [&]<class T>(T) {
    find_positions<T>(steps, node.operation.reducer == Reducer::ArgMin, reinterpret_cast<std::int64_t*>(result));
  };
  const auto find_integer = [&]<class T>(T) { is_signed(dtype) ? find(std::make_signed_t<T>{}) : find(T{}); };
  if (is_float(dtype)) return dtype == float32 ? find(float{}) : find(double{});
  switch (steps.element_bytes) {
    case 1: return find_integer(std::uint8_t{});
    case 2: return find_integer(std::uint16_t{});
    case 4: return find_integer(std::uint32_t{});
    default: return find_integer(std::uint64_t{});
  }
}

/// How many accumulators each result has. Element `i` of a row goes to accumulator `i % lanes`.
std::int64_t lanes_for(const ir::ReductionOrder& order, const Lines& steps, const ir::Target& target) {
  if (order.affects_bits()) {
    const bool is_serial = steps.length <= schedules::max_short_row || !order.along_row;
    return is_serial ? 1 : schedules::row_accumulators(order, target);
  }
  // Any order will do, so take long steps.
  constexpr std::int64_t long_step = 128;
  const std::int64_t wanted = std::min(steps.length, ceil_div(long_step, steps.width));
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(wanted)));
}

/// The product of integers or field elements, a line of the result at a time.
void multiply_exactly(const graph::Node& node, std::byte* result, const std::byte* a, const std::byte* b,
                      std::array<std::int64_t, 3> m_k_n) {
  const DType dtype = node.dtype();
  const ElementProgram& multiply = ElementProgram::of(ir::Op::Mul, dtype, dtype, node.context.target());
  const ElementProgram& add = ElementProgram::of(ir::Op::Add, dtype, dtype, node.context.target());
  const auto [m, k, n] = m_k_n;
  const auto columns = static_cast<std::size_t>(n);
  const std::size_t line_bytes = columns * itemsize(dtype);
  std::byte* products = scratch(2, line_bytes);
  for (std::int64_t row = 0; row < m; ++row, result += line_bytes) {
    std::memset(result, 0, line_bytes);
    for (std::size_t step = 0; step < static_cast<std::size_t>(k); ++step, a += itemsize(dtype)) {
      multiply.run(products, {a, b + step * line_bytes}, columns, 1);
      add.run(result, {result, products}, columns, 0);
    }
  }
}

/// A running sum of a vector, for which a call for each element would take five times as long. False for other scans.
bool add_up_vector(const graph::Node& node, const Lines& steps, const std::byte* elements, std::byte* result) {
  const auto add_up = [&]<class T>(T) {
    const auto* first = reinterpret_cast<const T*>(elements);
    std::partial_sum(first, first + steps.length, reinterpret_cast<T*>(result));
    return true;
  };
  if (steps.width != 1 || node.operation.reducer != Reducer::Sum) return false;
  switch (node.dtype()) {
    case float32: return add_up(float{});
    case float64: return add_up(double{});
    case int32: return add_up(std::uint32_t{});
    case int64: return add_up(std::uint64_t{});
    default: return false;
  }
}

void reduce_lines(const std::byte* elements, const Lines& steps, const Combiner& combiner,
                  const ir::ReductionOrder& order, const ir::Target& target, std::byte* result) {
  const std::int64_t lanes = lanes_for(order, steps, target);
  const std::int64_t count = lanes * steps.width;
  std::byte* totals = scratch(1, 2 * steps.bytes_of(lanes));
  std::byte* sums = totals + steps.bytes_of(lanes);

  const bool has_blocks = order.affects_bits() && !combiner.compares() && steps.length > schedules::max_serial_row;
  const std::int64_t block_length = has_blocks ? lanes * schedules::block_steps : steps.length;
  for (std::int64_t first = 0; first < steps.length; first += block_length) {
    std::byte* own = first == 0 ? totals : sums;
    combiner.fill_with_identity(own, count);
    const std::int64_t end = std::min(first + block_length, steps.length);
    combiner.combine_lines(own, elements + steps.bytes_of(first), (end - first) / lanes, count);
    if (const std::int64_t rest = (end - first) % lanes; rest > 0)
      combiner.combine(own, own, elements + steps.bytes_of(end - rest), rest * steps.width);
    if (first > 0) combiner.combine(totals, totals, sums, count);
  }
  for (std::int64_t half = lanes / 2; half > 0; half /= 2)
    combiner.combine(totals, totals, totals + steps.bytes_of(half), half * steps.width);
  std::memcpy(result, totals, steps.bytes_of(1));
}

}  // namespace

void compute_reduction(const graph::Node& node, std::byte* result) {
  if (ir::finds_position(node.operation.reducer)) return find_positions(node, result);
  const Steps steps(node);
  reduce_lines(steps.elements(), steps, Combiner(node), node.operation.order, node.context.target(), result);
}

void compute_dot(DType dtype, const std::byte* a, const std::byte* b, std::int64_t count, const ir::Target& target,
                 std::byte* result) {
  const Lines lines{itemsize(dtype), count};
  std::byte* products = scratch(0, lines.bytes_of(count));
  ElementProgram::of(ir::Op::Mul, dtype, dtype, target).run(products, {a, b}, static_cast<std::size_t>(count), 0);
  reduce_lines(products, lines, {Reducer::Sum, dtype, target},
               {.float_bytes = static_cast<std::uint8_t>(itemsize(dtype))}, target, result);
}

void compute_scan(const graph::Node& node, std::byte* result) {
  const Steps steps(node);
  const Combiner combiner(node);
  const std::byte* elements = steps.elements();
  if (add_up_vector(node, steps, elements, result)) return;
  const bool is_in_order = ir::is_packed(node.shape(), steps.layout);
  std::byte* running = is_in_order ? result : scratch(1, node.size_bytes());
  const std::size_t line_bytes = steps.bytes_of(1);
  std::memcpy(running, elements, line_bytes);
  for (std::size_t at = line_bytes; at < steps.bytes_of(steps.length); at += line_bytes)
    combiner.combine(running + at, running + at - line_bytes, elements + at, steps.width);
  if (is_in_order) return;
  interpreter::copy_strided(node.shape(), steps.element_bytes, result, ir::packed_layout(node.shape()), running,
                            steps.layout);
}

void compute_matmul(const graph::Node& node, std::byte* result) {
  const auto sizes = ir::ProductShape::of(node.inputs[0]->shape(), node.inputs[1]->shape(), node.operation.axes);
  const std::array m_k_n = {sizes.rows, sizes.depth, sizes.columns};
  const auto [m, k, n] = m_k_n;
  const auto element_bytes = static_cast<std::int64_t>(itemsize(node.dtype()));
  const std::byte* a = packed_input(*node.inputs[0], 0);
  const std::byte* b = packed_input(*node.inputs[1], 1);
  for (std::int64_t matrix = 0; matrix < node.size / (m * n); ++matrix) {
    if (is_float(node.dtype())) {
      interpreter::multiply_matrices(node.dtype(), result, a, b, m_k_n, schedules::slab_depth,
                                     node.context.target().fused_multiply_add);
    } else {
      multiply_exactly(node, result, a, b, m_k_n);
    }
    a += m * k * element_bytes;
    b += k * n * element_bytes;
    result += m * n * element_bytes;
  }
}

}  // namespace tenure::small
