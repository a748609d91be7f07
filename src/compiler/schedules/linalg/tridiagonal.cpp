// Householder's reduction of a Hermitian matrix to tridiagonal form, in two launches for each column. Reflector `v`
// changes the matrix by `-v * w^H - w * v^H`, where `w` needs the matrix times `v`. So one pass over the matrix both
// makes the change for one column, and multiplies by the next column's `v`. Between such passes, one group does the
// work on vectors.
#include "compiler/schedules/linalg/householder.hpp"
#include "compiler/schedules/linalg/memory_kernel.hpp"

namespace tenure::schedules::linalg {
namespace {

/// The columns of the matrix of vectors that the kernels share.
enum VectorColumn : std::uint8_t { NextV, LastV, LastW, VectorCount };

/// Row `i` of the Hermitian matrix is column `i` of a Matrix.
Value changed(const Matrix& a, const Value& row, const Value& column, const Values& at_row, const Values& at_column) {
  return a(column, row) - (at_row[0] * conjugate(at_column[1]) + at_row[1] * conjugate(at_column[0]));
}

void trace_next_reflector(const Team& team, const KernelArguments& arguments) {
  const Value& n = arguments.sizes[0];
  const Value& j = arguments.round;
  const Matrix a = arguments.matrix(0, n, n);
  const Matrix taus = arguments.matrix(3, n);
  const Matrix vectors = arguments.matrix(4, n, int{VectorCount});
  const Matrix products = arguments.matrix(5, n);
  const DType dtype = a.dtype();

  // The first column has no reflector before it.
  const auto earlier = [&](const Value& x) { return select(j > 0, x, 0); };
  const Value tau = earlier(taus(greater(j - 1, 0)));
  const Value along_v = team.sum({j, n}, dtype, [&](const Value& sum, const Value& i) {
    return add_product(sum, conjugate(products(i)), vectors(i, int{NextV}));
  });
  const Value correction = scaled(along_v, squared_modulus(tau) * -0.5);
  const auto v_and_w = [&](const Value& i) {
    const Value v = vectors(i, int{NextV});
    return Values{earlier(v), earlier(add_product(tau * products(i), correction, v))};
  };

  const Values at_j = v_and_w(j);
  const auto next_column = [&](const Value& i) {
    const Values at_i = v_and_w(i);
    return Values{at_i[0], at_i[1], conjugate(changed(a, j, i, at_j, at_i))};
  };
  team.update({j, n}, next_column, [&](const Value& i, const Values& values) {
    vectors.set(i, int{LastV}, values[0]);
    vectors.set(i, int{LastW}, values[1]);
    a.set(i, j, values[2]);
  });
  team.sync();

  const Span others{j + 2, n};
  const Reflector reflector(
      a(lesser(j + 1, n - 1), j),
      team.sum(others, part_dtype(dtype), [&](const Value& sum, const Value& i) { return add_square(sum, a(i, j)); }));
  team.sync();
  team.update(
      others, [&](const Value& i) { return Values{a(i, j) * reflector.factor}; },
      [&](const Value& i, const Values& values) {
        a.set(i, j, values[0]);
        vectors.set(i, int{NextV}, values[0]);
      });
  team.once([&] {
    vectors.set(lesser(j + 1, n - 1), int{NextV}, 1);
    arguments.matrix(1, n).set(j, real_part(a(j, j)));
    arguments.matrix(2, n).set(j, reflector.beta);
    taus.set(j, reflector.tau);
  });
}

void trace_change_and_multiply(const Team& team, const KernelArguments& arguments) {
  const Value& n = arguments.sizes[0];
  const Matrix a = arguments.matrix(0, n, n);
  const Matrix vectors = arguments.matrix(1, n, int{VectorCount});
  const Span rest{arguments.round + 1, n};
  const Value first = rest.begin + arguments.part * team.shape().height;
  const auto v_and_w = [&](const Value& i) { return Values{vectors(i, int{LastV}), vectors(i, int{LastW})}; };
  team.each_line({first, lesser(first + team.shape().height, n)}, [&](const Line& row) {
    const Values at_row = v_and_w(row.index);
    const tracing::Variable sum(team.constant(a.dtype(), 0));
    team.update_along(
        row, rest,
        [&](const Value& i) {
          return Values{changed(a, row.index, i, at_row, v_and_w(i)), vectors(i, int{NextV})};
        },
        [&](const Value& i, const Values& values) {
          a.set(i, row.index, values[0]);
          sum.set(add_product(sum.get(), values[0], values[1]));
        });
    const Value total = team.combine_along({sum.get()}, add_each)[0];
    team.once_along(row, [&] { arguments.matrix(2, n).set(row.index, total); });
  });
}

std::vector<CompositeLaunch> plan_tridiagonalization(const PlannedComposite::Operands& /*inputs*/,
                                                     const PlannedComposite::Operands& outputs,
                                                     const ir::Target& target, const NewSlot& new_slot) {
  const DType dtype = outputs[0].dtype;
  const std::int64_t batch = outputs[0].shape[0];
  const std::int64_t n = outputs[0].shape[1];
  const std::size_t vectors = new_slot(dtype, batch * n * VectorCount);
  const std::size_t products = new_slot(dtype, batch * n);

  MemoryKernel reflector{
      "tridiagonal reflector", trace_next_reflector, group_team(n <= 512 ? 128 : 1024, dtype, target), {}, {n}};
  reflector.team.loads_in_flight = std::min(reflector.team.loads_in_flight, 4);
  for (const CompositeOperand& output : outputs) reflector.operands.push_back(MemoryKernel::written(output));
  reflector.operands.push_back({vectors, dtype, true});
  reflector.operands.push_back({products, dtype, true});
  const MemoryKernel pass{"tridiagonal pass",
                          trace_change_and_multiply,
                          group_team(128, dtype, target),
                          {MemoryKernel::written(outputs[0]), {vectors, dtype, false}, {products, dtype, true}},
                          {n}};
  return {reflector.launch(batch, 1, static_cast<double>(20 * n)),
          pass.launch(batch, ceil_div(n, pass.team.height), static_cast<double>(3 * n * n))};
}

}  // namespace

CompositePtr tridiagonalization(DType dtype, const Shape& shape) {
  const Shape vector = {shape[0], shape[1]};
  return std::make_shared<const PlannedComposite>(
      "tridiagonalization",
      std::vector<Composite::Result>{
          {dtype, shape, 0}, {part_dtype(dtype), vector}, {part_dtype(dtype), vector}, {dtype, vector}},
      plan_tridiagonalization, shape[1]);
}

}  // namespace tenure::schedules::linalg
