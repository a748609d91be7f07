// The panels of blocked factorisations. For LU and QR, one group factors a whole panel in the device's memory.
#include <algorithm>
#include <utility>

#include "compiler/schedules/linalg/elimination.hpp"
#include "compiler/schedules/linalg/householder.hpp"
#include "compiler/schedules/linalg/memory_kernel.hpp"

namespace tenure::schedules::linalg {
namespace {

using Operands = PlannedComposite::Operands;

/// Each group factors the panel's top square again on chip, with its own block of the rows below that.
void trace_cholesky_panel(const Team& team, const KernelArguments& arguments) {
  const Value& n = arguments.sizes[0];
  const Value& length = arguments.sizes[1];
  const Value& width = arguments.sizes[2];
  const int side = arguments.block_side;
  // These two are seen as their transposes.
  const Matrix factor = arguments.matrix(0, n, n);
  const Matrix panel = arguments.matrix(1, width, length);
  const Value skipped = arguments.part * side;
  const Value rows = lesser(width + side, length - skipped);
  const Matrix own(tracing::Array::shared(panel.dtype(), std::int64_t{2 * side + 1} * side), 0, rows, width,
                   2 * side + 1);
  const auto row_in_panel = [&](const Value& i) { return select(i < width, i, i + skipped); };

  const auto read = [&](const Value& place) {
    return Values{panel(lesser(place % side, width - 1), row_in_panel(place / side))};
  };
  team.update({0, rows * side}, read,
              [&](const Value& place, const Values& values) { own.set(place / side, place % side, values[0]); });
  team.sync();
  factor_cholesky(team, own);
  team.each({select(skipped == 0, skipped, width * side), rows * side}, [&](const Value& place) {
    const Value i = place / side;
    const Value j = place % side;
    tracing::if_then(j < width, [&] { factor.set(n - length + j, n - length + row_in_panel(i), own(i, j)); });
  });
}

void trace_lu_panel(const Team& team, const KernelArguments& arguments) {
  const Value& rows = arguments.sizes[0];
  const Value& columns = arguments.sizes[1];
  const Matrix pivots = arguments.matrix(1, columns);
  const Matrix sources = arguments.matrix(2, rows);
  factor_lu(team, arguments.matrix(0, rows, columns), columns, pivots);
  team.each({0, rows}, [&](const Value& row) { sources.set(row, source_of_row(team, pivots, row)); });
}

void trace_qr_panel(const Team& team, const KernelArguments& arguments) {
  const Value& columns = arguments.sizes[1];
  factor_qr(team, arguments.matrix(0, arguments.sizes[0], columns), arguments.matrix(1, columns));
}

std::vector<CompositeLaunch> plan_panel(MemoryKernel kernel, const Operands& outputs, const ir::Target& target) {
  // Many small groups suit a batch of short panels, and a long one needs all that a multiprocessor has.
  constexpr std::int64_t max_short_rows = 256;
  const Shape& shape = outputs[0].shape;
  kernel.team = group_team(shape[2] <= max_short_rows ? 256 : 1024, outputs[0].dtype, target);
  // So large a group has few registers for each item.
  kernel.team.loads_in_flight = std::min(kernel.team.loads_in_flight, 4);
  for (const CompositeOperand& output : outputs) kernel.operands.push_back(MemoryKernel::written(output));
  kernel.sizes = {shape[2], shape[1]};
  return {kernel.launch(shape[0], 1, static_cast<double>(4 * shape[1] * shape[1] * shape[2]))};
}

void trace_row_sources(const Team& team, const KernelArguments& arguments) {
  const Value row = item_in_entry(team, arguments);
  tracing::if_then(row < arguments.sizes[1], [&] {
    arguments.matrix(1, arguments.sizes[1]).set(row, source_of_row(team, arguments.matrix(0, arguments.sizes[0]), row));
  });
}

}  // namespace

int cholesky_panel_side(DType dtype, const ir::Target& target) {
  int side = 2 * target.on_chip_side;
  while (std::cmp_greater(byte_size({2 * side + 1, side}, dtype), target.shared_bytes)) side /= 2;
  return side;
}

CompositePtr cholesky_panel(DType dtype, const Shape& shape) {
  const auto plan = [](const Operands& inputs, const Operands& outputs, const ir::Target& target, const NewSlot&) {
    const Shape& panel = inputs[1].shape;
    const int side = cholesky_panel_side(inputs[1].dtype, target);
    const MemoryKernel kernel{"Cholesky panel",
                              trace_cholesky_panel,
                              group_team(256, inputs[1].dtype, target),
                              {MemoryKernel::written(outputs[0]), MemoryKernel::read(inputs[1])},
                              {outputs[0].shape[1], panel[1], panel[2]},
                              side};
    return std::vector{kernel.launch(panel[0], std::max<std::int64_t>(ceil_div(panel[1] - panel[2], side), 1),
                                     static_cast<double>(2 * panel[1] * panel[2] * panel[2]))};
  };
  return std::make_shared<const PlannedComposite>("Cholesky panel", std::vector<Composite::Result>{{dtype, shape, 0}},
                                                  plan);
}

CompositePtr lu_panel(DType dtype, const Shape& shape) {
  const auto plan = [](const Operands&, const Operands& outputs, const ir::Target& target, const NewSlot&) {
    return plan_panel({"LU panel", trace_lu_panel}, outputs, target);
  };
  return std::make_shared<const PlannedComposite>(
      "LU panel",
      std::vector<Composite::Result>{{dtype, shape, 0}, {int32, {shape[0], shape[1]}}, {int32, {shape[0], shape[2]}}},
      plan);
}

CompositePtr qr_panel(DType dtype, const Shape& shape) {
  const auto plan = [](const Operands&, const Operands& outputs, const ir::Target& target, const NewSlot&) {
    return plan_panel({"QR panel", trace_qr_panel}, outputs, target);
  };
  return std::make_shared<const PlannedComposite>(
      "QR panel", std::vector<Composite::Result>{{dtype, shape, 0}, {dtype, {shape[0], shape[1]}}}, plan);
}

CompositePtr row_sources(const Shape& pivots, std::int64_t rows) {
  const auto plan = [](const Operands& inputs, const Operands& outputs, const ir::Target& target, const NewSlot&) {
    const MemoryKernel kernel{"row sources",
                              trace_row_sources,
                              single_items(target),
                              {MemoryKernel::read(inputs[0]), MemoryKernel::written(outputs[0])},
                              {inputs[0].shape[1], outputs[0].shape[1]}};
    return std::vector{kernel.launch(inputs[0].shape[0], ceil_div(kernel.sizes[1], kernel.team.count),
                                     static_cast<double>(4 * kernel.sizes[0] * kernel.sizes[1]))};
  };
  return std::make_shared<const PlannedComposite>("row sources",
                                                  std::vector<Composite::Result>{{int32, {pivots[0], rows}}}, plan);
}

}  // namespace tenure::schedules::linalg
