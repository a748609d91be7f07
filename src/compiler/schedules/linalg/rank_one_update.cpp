// The steps of divide and conquer that need a loop: deflation, the roots of the secular equation, and the rotations of
// the eigenvectors. See Gu and Eisenstat, "A divide-and-conquer algorithm for the symmetric tridiagonal eigenproblem".
#include <cmath>

#include "compiler/math/float_parts.hpp"
#include "compiler/schedules/linalg/memory_kernel.hpp"

namespace tenure::schedules::linalg {
namespace {

void trace_deflation(const Team& team, const KernelArguments& arguments) {
  const Value& n = arguments.sizes[0];
  const Matrix d = arguments.matrix(3, n);
  const Matrix z = arguments.matrix(4, n);
  const Value rho = arguments.matrix(2, 1)(0);
  const double tolerance = 2 * Precision(d.dtype()).epsilon;
  // The latest element that is still there.
  const tracing::Variable last(team.constant(int32, -1));
  const tracing::Variable last_d(team.constant(d.dtype(), 0));
  const tracing::Variable last_z(team.constant(d.dtype(), 0));
  const auto read = [&](const Value& j) { return Values{arguments.matrix(0, n)(j), arguments.matrix(1, n)(j)}; };
  team.update({0, n}, read, [&](const Value& j, const Values& own) {
    const Value stays = rho * fabs(own[1]) > tolerance;
    const Value length = sqrt(add_square(squared_modulus(own[1]), last_z.get()));
    const Value cosine = own[1] / length;
    const Value sine = -last_z.get() / length;
    const Value gap = own[0] - last_d.get();
    const Value is_rotated = stays & (last.get() >= 0) & (fabs(gap * cosine * sine) <= tolerance);
    const Value shift = select(is_rotated, gap * sine * sine, 0.0);
    tracing::if_then(is_rotated, [&] {
      d.set(last.get(), last_d.get() + shift);
      z.set(last.get(), 0);
    });
    const Value new_z = select(is_rotated, length, select(stays, own[1], 0.0));
    d.set(j, own[0] - shift);
    z.set(j, new_z);
    arguments.matrix(5, n).set(j, select(is_rotated, last.get(), -1));
    arguments.matrix(6, n).set(j, cosine);
    arguments.matrix(7, n).set(j, sine);
    last.set(select(stays, j, last.get()));
    last_d.set(select(stays, own[0] - shift, last_d.get()));
    last_z.set(select(stays, new_z, last_z.get()));
  });
}

/// Bisects the bits of the root's distance from the nearer pole. That takes a fixed number of steps, and makes the
/// distance accurate however small it is.
void trace_secular_roots(const Team& team, const KernelArguments& arguments) {
  const Value& n = arguments.sizes[0];
  const Matrix d = arguments.matrix(0, n);
  const Matrix z = arguments.matrix(1, n);
  const Value rho = arguments.matrix(2, 1)(0);
  const DType dtype = d.dtype();
  const Value j = item_in_entry(team, arguments);
  const auto is_above_root = [&](const Value& pole, const Value& distance) {
    const Value sum = team.fold({0, n}, team.constant(dtype, 0), [&](const Value& total, const Value& i) {
      return total + squared_modulus(z(i)) / select(z(i) != 0.0, (d(i) - pole) - distance, 1.0);
    });
    return multiply_add(rho, sum, 1.0) > 0.0;
  };
  tracing::if_then(j < n, [&] {
    const Value below = d(j);
    const Value above = team.fold({0, n}, team.constant(dtype, INFINITY), [&](const Value& least, const Value& i) {
      return select((i > j) & (z(i) != 0.0), lesser(d(i), least), least);
    });
    const Value is_last = above == INFINITY;
    const Value reach = select(is_last, rho * 2.0, (above - below) * 0.5);
    const Value is_near_below = is_last | is_above_root(below, reach);
    const Value pole = select(is_near_below, below, above);
    const auto distance_of = [&](const Value& bits) {
      return select(is_near_below, bitcast(bits, dtype), -bitcast(bits, dtype));
    };
    const tracing::Variable near(team.constant(signed_like(dtype), 0));
    const tracing::Variable far(math::bits_of(fabs(reach)));
    tracing::if_then(z(j) != 0.0, [&] {
      team.loop({0, bit_width(dtype) - 1}, [&](const Value& /*step*/) {
        const Value middle = far.get() - ((far.get() - near.get()) >> 1);
        const Value is_too_far = is_above_root(pole, distance_of(middle)) == is_near_below;
        far.set(select(is_too_far, middle, far.get()));
        near.set(select(is_too_far, near.get(), middle));
      });
    });
    arguments.matrix(3, n).set(j, select(z(j) != 0.0, pole, below));
    arguments.matrix(4, n).set(j, select(z(j) != 0.0, distance_of(far.get()), 0.0));
  });
}

void trace_row_rotations(const Team& team, const KernelArguments& arguments) {
  const Value& n = arguments.sizes[0];
  const Matrix rows = arguments.matrix(3, n, n);
  const Value place = item_in_entry(team, arguments);
  tracing::if_then(place < n, [&] {
    const auto read = [&](const Value& step) { return Values{arguments.matrix(0, n)(n - 1 - step)}; };
    team.update({0, n}, read, [&](const Value& step, const Values& partner) {
      tracing::if_then(partner[0] >= 0, [&] {
        const Value j = n - 1 - step;
        const Value cosine = arguments.matrix(1, n)(j);
        const Value sine = arguments.matrix(2, n)(j);
        const Value x = rows(place, partner[0]);
        const Value y = rows(place, j);
        rows.set(place, partner[0], subtract_product(cosine * x, sine, y));
        rows.set(place, j, add_product(cosine * y, sine, x));
      });
    });
  });
}

/// Passes the inputs from `first_input` on, and then the results.
MemoryKernel with_operands(MemoryKernel kernel, const PlannedComposite::Operands& inputs, std::size_t first_input,
                           const PlannedComposite::Operands& outputs) {
  for (std::size_t input = first_input; input < inputs.size(); ++input)
    kernel.operands.push_back(MemoryKernel::read(inputs[input]));
  for (const CompositeOperand& output : outputs) kernel.operands.push_back(MemoryKernel::written(output));
  kernel.sizes = {inputs[0].shape[1]};
  return kernel;
}

CompositeLaunch item_for_each_element(const MemoryKernel& kernel, std::int64_t entries,
                                      std::int64_t operations_per_pair) {
  const std::int64_t n = kernel.sizes[0];
  return kernel.launch(entries, ceil_div(n, kernel.team.count), static_cast<double>(operations_per_pair * n * n));
}

}  // namespace

CompositePtr deflation(DType dtype, const Shape& shape) {
  const auto plan = [](const PlannedComposite::Operands& inputs, const PlannedComposite::Operands& outputs,
                       const ir::Target& target, const NewSlot&) {
    const Team::Shape team{.loads_in_flight = std::min(single_items(target).loads_in_flight, 4)};
    return std::vector{with_operands({"deflation", trace_deflation, team}, inputs, 0, outputs)
                           .launch(inputs[0].shape[0], 1, static_cast<double>(100 * inputs[0].shape[1]))};
  };
  const Composite::Result vector{dtype, shape};
  return std::make_shared<const PlannedComposite>("deflation",
                                                  std::vector{vector, vector, {int32, shape}, vector, vector}, plan);
}

CompositePtr secular_roots(DType dtype, const Shape& shape) {
  const auto plan = [](const PlannedComposite::Operands& inputs, const PlannedComposite::Operands& outputs,
                       const ir::Target& target, const NewSlot&) {
    const MemoryKernel kernel =
        with_operands({"secular roots", trace_secular_roots, single_items(target)}, inputs, 0, outputs);
    return std::vector{
        item_for_each_element(kernel, inputs[0].shape[0], std::int64_t{16} * bit_width(inputs[0].dtype))};
  };
  return std::make_shared<const PlannedComposite>("secular roots", std::vector<Composite::Result>(2, {dtype, shape}),
                                                  plan);
}

CompositePtr row_rotations(DType dtype, const Shape& shape) {
  const auto plan = [](const PlannedComposite::Operands& inputs, const PlannedComposite::Operands& outputs,
                       const ir::Target& target, const NewSlot&) {
    const MemoryKernel kernel =
        with_operands({"row rotations", trace_row_rotations, single_items(target)}, inputs, 1, outputs);
    return std::vector{item_for_each_element(kernel, inputs[0].shape[0], 8)};
  };
  return std::make_shared<const PlannedComposite>("row rotations", std::vector<Composite::Result>{{dtype, shape, 0}},
                                                  plan);
}

}  // namespace tenure::schedules::linalg
