#include "library/ops/contract.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "compiler/schedules/contraction/matmul.hpp"
#include "compiler/schedules/launch.hpp"
#include "library/ops/support.hpp"
#include "library/ops/update.hpp"
#include "runtime/context.hpp"
#include "runtime/routine.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure::ops {
namespace {

/// Storing an operand in another order pays if each of its elements is used this often.
constexpr std::int64_t min_uses_of_copy = 64;

class Product {
 public:
  Product(const Tensor& a, const Tensor& b, AxisMask axes, DType dtype)
      : a_(a), b_(b), axes_(axes), dtype_(dtype), sizes_(ir::ProductShape::of(a_.shape(), b_.shape(), axes)) {
    for (std::size_t axis = 0; axis < a_.shape().size(); ++axis) {
      const std::int64_t extent = a_.shape()[axis] == 1 ? b_.shape()[axis] : a_.shape()[axis];
      if (!has_axis(axes, axis)) shape_.push_back(extent);
    }
  }

  Tensor record() const {
    std::optional<Tensor> product = over_blocks();
    if (!product) product = in_memory_order();
    return product ? *std::move(product) : record_as_it_is();
  }

 private:
  Tensor record_as_it_is() const {
    if (!is_tiled()) return composed();
    if (is_extension(dtype_)) return over_extension();
    if (is_complex(dtype_)) return over_complex_numbers();
    // Products of narrow floats are exact in `float32`, so keeping the operands narrow loses nothing.
    const bool are_narrow = is_narrow_float(a_.dtype()) && a_.dtype() == b_.dtype() &&
                            compute_dtype(dtype_) == float32 && (dtype_ == float32 || dtype_ == a_.dtype());
    const bool are_halves = are_narrow && itemsize(a_.dtype()) == 2;
    if (std::optional<Tensor> product = by_library(are_halves ? a_.dtype() : compute_dtype(dtype_)))
      return *std::move(product);
    const bool stay_narrow = are_narrow && schedules::uses_matrix_instructions(sizes_, a_.dtype(), context().target());
    const auto operand = [&](const Tensor& x) { return node_of(stay_narrow ? x : widened(x)); };
    AxisMask axes = 0;
    for (const std::size_t axis : schedules::axes_in(axes_)) axes |= a_.shape()[axis] > 1 ? axis_bit(axis) : 0;
    ir::Operation contraction{
        .kind = ir::NodeKind::Contraction, .dtype = compute_dtype(dtype_), .shape = shape_, .axes = axes};
    return astype(wrap(engine::record(std::move(contraction), {operand(a_), operand(b_)})), dtype_);
  }

  runtime::Context& context() const { return context_of(a_); }

  bool is_tiled() const {
    if (dtype_ == bool_ || element_count(shape_) == 0 || sizes_.depth <= 1) return false;
    // A plugin chooses its own kernels.
    if (is_inexact(dtype_) && !context().properties().runs_kernels) return std::min(sizes_.rows, sizes_.columns) > 1;
    return schedules::suits_contraction(sizes_, dtype_, context().target());
  }

  /// Splits the axis along which an operand has blocks of quantised weights, as decoding them does. They are then
  /// decoded inside the product, and are not stored. Weights that very many lines share are better decoded once
  /// beforehand.
  std::optional<Tensor> over_blocks() const {
    constexpr std::int64_t max_lines = 256;
    for (const Tensor* operand : {&b_, &a_}) {
      const graph::NodePtr& node = node_of(*operand);
      const unsigned strides = graph::base_of(node)->block_strides;
      if (strides == 0 || (operand == &b_ ? sizes_.rows : sizes_.columns) >= max_lines) continue;
      const std::int64_t block = std::bit_floor(strides);
      const ir::Layout layout = graph::layout_of(*node);
      for (std::size_t axis = 0; axis < node->shape().size(); ++axis) {
        const std::int64_t extent = node->shape()[axis];
        if (layout.stride(axis) != 1 || extent % block != 0 || layout.offset % block != 0) continue;
        Shape parts = {extent / block};
        for (unsigned rest = strides; rest > 1; rest -= std::bit_floor(rest))
          parts.push_back(std::bit_floor(rest) / std::max(std::bit_floor(rest - std::bit_floor(rest)), 1U));
        if (a_.shape().size() + parts.size() <= max_rank) return with_split_axis(axis, parts);
      }
    }
    return std::nullopt;
  }

  /// Puts several summed axes in the order that they have in the larger operand's memory, whatever the subscripts say.
  /// A convolution of images with their channels last then reads whole vectors. The other operand is stored in that
  /// order.
  std::optional<Tensor> in_memory_order() const {
    if (std::has_single_bit(axes_) || !is_tiled() || !context().properties().runs_kernels) return std::nullopt;
    const bool a_leads = a_.size() >= b_.size();
    const graph::Node& leading = *node_of(a_leads ? a_ : b_);
    if (!leading.is_view() || node_of(a_)->is_streamed() || node_of(b_)->is_streamed()) return std::nullopt;
    Shape order = Shape::filled(leading.shape().size(), 0);
    std::iota(order.begin(), order.end(), 0);
    // An axis along which nothing moves goes first.
    const auto nearness = [&](std::int64_t axis) {
      const std::int64_t stride = leading.operation.layout.stride(static_cast<std::size_t>(axis));
      return stride == 0 ? std::numeric_limits<std::int64_t>::min() : -std::abs(stride);
    };
    std::int64_t* innermost = order.begin() + std::bit_width(axes_) - 1;
    const std::int64_t last = *innermost;
    std::ranges::stable_sort(order.begin() + std::countr_zero(axes_), innermost + 1, {}, nearness);
    if (*innermost == last) return std::nullopt;
    const auto arranged = [&](const Tensor& x, bool leads) {
      const Tensor view = permute_dims(x, order);
      const bool is_reused = std::max(sizes_.rows, sizes_.columns) >= min_uses_of_copy;
      const bool is_strided = graph::layout_of(*node_of(view)).stride(std::bit_width(axes_) - 1) > 1;
      return leads || !is_reused || !is_strided || x.size() > graph::base_of(node_of(x))->size ? view
                                                                                               : with_depth_last(view);
    };
    return Product(arranged(a_, a_leads), arranged(b_, !a_leads), axes_, dtype_).record_as_it_is();
  }

  /// The same values, stored with the summed axes innermost.
  Tensor with_depth_last(const Tensor& x) const {
    const auto rank = static_cast<std::int64_t>(x.shape().size());
    Shape depth;
    Shape last;
    for (const std::size_t axis : schedules::axes_in(axes_)) depth.push_back(static_cast<std::int64_t>(axis));
    for (std::int64_t axis = rank - std::ssize(depth); axis < rank; ++axis) last.push_back(axis);
    return moveaxis(stored(moveaxis(x, depth, last)), last, depth);
  }

  Tensor stored(const Tensor& x) const {
    return update(uninitialised(x.shape(), x.dtype(), context()), ir::packed_layout(x.shape()), x);
  }

  Tensor with_split_axis(std::size_t axis, const Shape& parts) const {
    const auto split = [&](const Tensor& x) {
      Shape shape(std::span(x.shape().begin(), axis));
      for (const std::int64_t part : parts) shape.push_back(x.shape()[axis] == 1 ? 1 : part);
      for (std::size_t later = axis + 1; later < x.shape().size(); ++later) shape.push_back(x.shape()[later]);
      return reshape(x, shape);
    };
    const AxisMask own = has_axis(axes_, axis) ? first_axes(parts.size()) << axis : 0;
    const AxisMask axes = (axes_ & first_axes(axis)) | own | (axes_ >> (axis + 1) << (axis + parts.size()));
    return reshape(Product(split(a_), split(b_), axes, dtype_).record_as_it_is(), shape_);
  }

  /// An operand from the base of an extension field stays in it.
  Tensor widened(const Tensor& x) const {
    if (is_field(dtype_) && x.dtype() == part_dtype(dtype_)) return x;
    return converted(converted(x, dtype_), compute_dtype(dtype_));
  }

  /// Converts a reshaped or broadcast tensor before that view, so that each element is converted once.
  static Tensor converted(const Tensor& x, DType dtype) {
    const graph::NodePtr& node = node_of(x);
    if (x.dtype() == dtype || !node->is_view() || node->size < node->inputs[0]->size || node->is_streamed())
      return promoted("matmul", x, dtype);
    return core::view(promoted("matmul", wrap(node->inputs[0]), dtype), x.shape(), node->operation.layout);
  }

  /// On the CPU, a short product is vectorised along its columns. If those are not adjacent in `b`, as in
  /// `points @ rotation.T`, they would be gathered again for every row of `a`, which took six times as long. So `b` is
  /// stored in row-major order first.
  Tensor with_packed_rows(const Tensor& b) const {
    constexpr std::int64_t min_uses = 1024;
    const bool is_gathered = sizes_.columns > 1 && graph::layout_of(*node_of(b)).stride(b.shape().size() - 1) > 1;
    if (!context().target().has_vector_loops() || !is_gathered || sizes_.depth > schedules::max_short_row ||
        sizes_.rows < min_uses || node_of(b)->is_streamed()) {
      return b;
    }
    return stored(b);
  }

  /// The products fuse into the sum, so they are never stored.
  Tensor composed() const {
    const Tensor products = widened(a_) * with_packed_rows(widened(b_));
    const schedules::AxisList axes = schedules::axes_in(axes_);
    return astype(
        sum(products, {.axis = std::vector<std::int64_t>(axes.begin(), axes.end()), .dtype = products.dtype()}),
        dtype_);
  }

  Tensor over_complex_numbers() const {
    const DType part = part_dtype(dtype_);
    const auto term = [&](const Tensor& left, const Tensor& right) { return contract(left, right, axes_, part); };
    if (!is_complex(a_.dtype())) return complex_from_parts(term(a_, real(b_)), term(a_, imag(b_)));
    if (!is_complex(b_.dtype())) return complex_from_parts(term(real(a_), b_), term(imag(a_), b_));
    const std::array parts = {real(a_), imag(a_), real(b_), imag(b_)};
    return complex_from_parts(term(parts[0], parts[2]) - term(parts[1], parts[3]),
                              term(parts[0], parts[3]) + term(parts[1], parts[2]));
  }

  /// One product over the base field, in which coefficients are a further axis of the rows, the depth or the columns.
  Tensor over_extension() const {
    const DType base = part_dtype(dtype_);
    const auto after_depth = static_cast<std::int64_t>(std::bit_width(axes_));
    const Tensor a = widened(a_);
    const Tensor b = widened(b_);
    if (!is_extension(a.dtype()) && !is_extension(b.dtype())) return astype(contract(a, b, axes_, base), dtype_);
    if (!is_extension(a.dtype())) return from_coefficients(contract(expand_dims(a, -1), coefficients(b), axes_, base));
    if (!is_extension(b.dtype())) {
      const std::int64_t place = std::countr_zero(axes_);
      const Tensor product =
          contract(moveaxis(coefficients(a), {-1}, {place}), expand_dims(b, place), axes_ << 1, base);
      return from_coefficients(moveaxis(product, {place}, {-1}));
    }
    // Each coefficient of `a` multiplies `b` times the matching power of the extension's generator.
    const int degree = part_count(dtype_);
    Shape along_depth = Shape::filled(b.shape().size() + 1 - static_cast<std::size_t>(after_depth), 1);
    along_depth[0] = degree;
    const Tensor powers =
        reshape(from_coefficients(eye(degree, degree, {.dtype = base, .device = b.device()})), along_depth);
    return contract(moveaxis(coefficients(a), {-1}, {after_depth}), expand_dims(b, after_depth) * powers,
                    axes_ | axis_bit(static_cast<std::size_t>(after_depth)), dtype_);
  }

  /// The operand as (batch, rows, columns), if that needs no copy and a library can read it.
  static std::optional<Tensor> as_matrices(const Tensor& x, const Shape& shape) {
    const graph::NodePtr view = graph::make_view(node_of(x), shape, ir::packed_layout(shape));
    if (!view || !runtime::as_matrices(shape, graph::layout_of(*view))) return std::nullopt;
    return wrap(view);
  }

  /// A vendor's kernels are faster, but nothing can be fused into them. So they take the products that are so deep that
  /// a further pass over an operand or the result costs little time, and storing the result little memory.
  std::optional<Tensor> by_library(DType operand_dtype) const {
    constexpr std::int64_t min_side = 256;
    constexpr std::int64_t min_narrow_depth = 1024;
    constexpr std::int64_t max_growth = 4;
    const auto [batch, rows, depth, columns] = sizes_;
    if (!is_float(dtype_) || std::min({rows, depth, columns}) < min_side ||
        std::max({batch, rows, depth, columns}) > std::numeric_limits<std::int32_t>::max() ||
        (is_narrow_float(operand_dtype) && depth < min_narrow_depth) ||
        rows * columns / (rows + columns) > max_growth * depth || node_of(a_)->is_streamed() ||
        node_of(b_)->is_streamed() ||
        !context().backend().has_routine(schedules::Matmul::routine_name, operand_dtype)) {
      return std::nullopt;
    }
    const auto operand = [&](const Tensor& x) { return x.dtype() == operand_dtype ? x : widened(x); };
    const std::optional<Tensor> a = as_matrices(operand(a_), {batch, rows, depth});
    const std::optional<Tensor> b = as_matrices(operand(b_), {batch, depth, columns});
    if (!a || !b) return std::nullopt;
    ir::Operation product{.kind = ir::NodeKind::Composite,
                          .dtype = dtype_ == operand_dtype ? dtype_ : compute_dtype(dtype_),
                          .shape = {batch, rows, columns},
                          .composite = std::make_shared<const schedules::Matmul>()};
    return reshape(astype(wrap(engine::record(std::move(product), {node_of(*a), node_of(*b)})), dtype_), shape_);
  }

  Tensor a_;
  Tensor b_;
  AxisMask axes_;
  DType dtype_;
  ir::ProductShape sizes_;
  Shape shape_;
};

Shape extents(const Tensor& x, int first, int count) {
  return Shape(std::span(x.shape().begin() + first, static_cast<std::size_t>(count)));
}

Shape chained(Shape first, const Shape& second) {
  for (const std::int64_t extent : second) first.push_back(extent);
  return first;
}

/// `x` with `count` axes of extent 1 before the axis `place`.
Tensor with_unit_axes(const Tensor& x, int place, int count) {
  if (count == 0) return x;
  const Shape units = Shape::filled(static_cast<std::size_t>(count), 1);
  return reshape(x, chained(chained(extents(x, 0, place), units), extents(x, place, x.ndim() - place)));
}

}  // namespace

Tensor contract(const Tensor& a, const Tensor& b, AxisMask axes, DType dtype) {
  return Product(a, b, axes, dtype).record();
}

Tensor contract_trailing(const Tensor& a, const Tensor& b, int batch_axes, int depth_axes, DType dtype) {
  const int row_axes = a.ndim() - batch_axes - depth_axes;
  const int column_axes = b.ndim() - batch_axes - depth_axes;
  // Each further axis costs a division to find an element, so very many are worth the copy that merging them may take.
  constexpr int max_axes = 10;
  if (a.ndim() + column_axes > max_axes) {
    const Shape shape = chained(extents(a, 0, a.ndim() - depth_axes), extents(b, b.ndim() - column_axes, column_axes));
    const std::int64_t batch = element_count(extents(a, 0, batch_axes));
    const std::int64_t length = element_count(extents(b, batch_axes, depth_axes));
    return reshape(
        contract_trailing(reshape(a, {batch, element_count(extents(a, batch_axes, row_axes)), length}),
                          reshape(b, {batch, length, element_count(extents(b, b.ndim() - column_axes, column_axes))}),
                          1, 1, dtype),
        shape);
  }
  const AxisMask depth = (axis_bit(static_cast<std::size_t>(depth_axes)) - 1) << (batch_axes + row_axes);
  return contract(with_unit_axes(a, a.ndim(), column_axes), with_unit_axes(b, batch_axes, row_axes), depth, dtype);
}

}  // namespace tenure::ops
