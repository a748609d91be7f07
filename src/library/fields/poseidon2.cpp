#include "library/fields/poseidon2.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "library/fft/tables.hpp"
#include "library/fields/poseidon2_instances.hpp"

namespace tenure {
namespace {

constexpr std::int64_t min_width = 8;
/// A wider state would not fit in an item's registers.
constexpr std::int64_t max_width = 32;
constexpr std::int64_t max_degree = 31;

void require_prime_field(std::string_view operation, DType dtype) {
  if (!is_field(dtype) || is_extension(dtype))
    fail<TypeError>("{}: needs a prime field, not {}", operation, dtype_name(dtype));
}

Poseidon2Constants default_constants(std::string_view operation, DType dtype, std::int64_t width) {
  std::vector<std::size_t> widths;
  for (const poseidon2_instances::Instance& instance : poseidon2_instances::all) {
    if (instance.field != dtype) continue;
    widths.push_back(instance.diagonal.size());
    if (std::ssize(instance.diagonal) != width) continue;
    Poseidon2Constants constants{{},
                                 {instance.internal.begin(), instance.internal.end()},
                                 {instance.diagonal.begin(), instance.diagonal.end()},
                                 {{2, 3, 1, 1}, {1, 2, 3, 1}, {1, 1, 2, 3}, {3, 1, 1, 2}},
                                 instance.degree};
    for (auto row = instance.external.begin(); row != instance.external.end(); row += width)
      constants.external.emplace_back(row, row + width);
    return constants;
  }
  fail<ValueError>("{}: {} has default constants for the widths {}, not {}", operation, dtype_name(dtype),
                   joined(widths, " and "), width);
}

void check_constants(std::string_view operation, DType dtype, const Poseidon2Constants& constants) {
  const std::uint64_t modulus = field_of(dtype).modulus;
  const auto check_row = [&](std::string_view member, const std::vector<std::uint64_t>& row, std::size_t length) {
    if (row.size() != length)
      fail<ValueError>("{}: a row of `{}` needs {} constants, not {}", operation, member, length, row.size());
    for (const std::uint64_t constant : row) {
      if (constant >= modulus)
        fail<ValueError>("{}: `{}` has {}, which is not below the modulus {}", operation, member, constant, modulus);
    }
  };
  const std::int64_t width = std::ssize(constants.diagonal);
  if (width % 4 != 0 || width < min_width || width > max_width) {
    fail<ValueError>("{}: the length of `diagonal` is the width, and must be a multiple of 4 from {} to {}, not {}",
                     operation, min_width, max_width, width);
  }
  if (constants.external.empty() || constants.external.size() % 2 != 0)
    fail<ValueError>("{}: `external` needs a row for each of an even number of full rounds, not {}", operation,
                     constants.external.size());
  if (constants.matrix.size() != 4)
    fail<ValueError>("{}: `matrix` needs 4 rows, not {}", operation, constants.matrix.size());
  for (const std::vector<std::uint64_t>& row : constants.external)
    check_row("external", row, constants.diagonal.size());
  for (const std::vector<std::uint64_t>& row : constants.matrix) check_row("matrix", row, 4);
  check_row("internal", constants.internal, constants.internal.size());
  check_row("diagonal", constants.diagonal, constants.diagonal.size());
  if (constants.degree < 3 || constants.degree > max_degree)
    fail<ValueError>("{}: the degree must be from 3 to {}, not {}", operation, max_degree, constants.degree);
  if (std::gcd(static_cast<std::uint64_t>(constants.degree), modulus - 1) != 1)
    fail<ValueError>("{}: the power {} does not permute {}, since it shares a factor with p - 1", operation,
                     constants.degree, dtype_name(dtype));
}

}  // namespace

namespace ops {

Poseidon2Constants constants_for(std::string_view operation, DType dtype,
                                 const std::optional<Poseidon2Constants>& given, std::int64_t default_width) {
  require_prime_field(operation, dtype);
  if (!given) return default_constants(operation, dtype, default_width);
  check_constants(operation, dtype, *given);
  return *given;
}

Tensor sponge(const Tensor& matrix, const Poseidon2Constants& constants, std::int64_t rate, std::int64_t kept) {
  const fft::Home home{matrix.dtype(), context_of(matrix)};
  const std::int64_t row_count = matrix.shape()[0];
  if (matrix.size() == 0) return filled("poseidon2", {row_count, kept}, 0, home.dtype, home.context);
  if (node_of(matrix)->is_streamed()) {
    const auto apply = [=](const graph::NodePtr& rows, std::int64_t /*first_column*/) {
      return node_of(sponge(wrap(rows), constants, rate, kept));
    };
    return wrap(engine::record_rows({.name = "poseidon2", .apply = apply}, node_of(matrix), home.dtype, kept));
  }
  const std::vector<std::uint64_t> round_constants = schedules::Sponge::round_constants(constants);
  KeyBuilder key;
  key.add(std::string_view("round constants"), round_constants);
  const Tensor table = fft::remembered(home, key, [&] { return fft::uploaded(home, round_constants); });
  const auto composite = std::make_shared<const schedules::Sponge>(
      home.dtype, row_count, schedules::SpongeShape{matrix.shape()[1], rate, kept}, constants);
  return wrap(engine::record_results(composite, {node_of(matrix), node_of(expand_dims(table, 0))}, home.context,
                                     nullptr, nullptr)[0]);
}

}  // namespace ops

Poseidon2Constants poseidon2_constants(DType dtype, std::int64_t width) {
  return ops::constants_for("poseidon2_constants", dtype, std::nullopt, width);
}

Tensor poseidon2(const Tensor& state, const Poseidon2Options& options) {
  ops::require_min_rank("poseidon2", state, 1);
  const std::int64_t width = state.shape().back();
  const Poseidon2Constants constants = ops::constants_for("poseidon2", state.dtype(), options.constants, width);
  if (std::ssize(constants.diagonal) != width)
    fail<ValueError>("poseidon2: the constants have the width {}, but the last axis has {}", constants.diagonal.size(),
                     width);
  return reshape(ops::sponge(reshape(state, {state.size() / width, width}), constants, width, width), state.shape());
}

}  // namespace tenure
