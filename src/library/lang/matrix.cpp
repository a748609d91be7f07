#include "tenure/lang/matrix.hpp"

#include "compiler/ir/matrix.hpp"
#include "compiler/schedules/contraction/sums.hpp"
#include "library/lang/tracer.hpp"

namespace tenure::lang {
namespace {

constexpr std::int64_t max_sums_of_item = 128;

/// A shared matrix, seen as lines along the depth.
struct Factor {
  tracing::Value element(const tracing::Value& line, const tracing::Value& step) const {
    return array.memory.load(is_along_depth ? line * pitch() + step : step * pitch() + line);
  }
  std::int64_t pitch() const { return array.shape[1]; }
  std::int64_t line_count() const { return array.shape[is_along_depth ? 0 : 1]; }
  std::int64_t depth() const { return array.shape[is_along_depth ? 1 : 0]; }

  tracing::Value fragment(const tracing::Value& line, const tracing::Value& step, bool is_right) const {
    const DType dtype = array.traits.dtype;
    const auto in_word = static_cast<int>(4 / itemsize(dtype));
    const std::int64_t pitch_pieces = pitch() / in_word / 4;
    if ((is_along_depth || dtype != int8) && pitch_pieces < 256) {
      const ir::MatrixAttribute attribute{.memory = static_cast<std::uint16_t>(array.memory.memory()),
                                          .count = static_cast<std::uint8_t>(pitch_pieces),
                                          .factor = dtype,
                                          .is_right = is_right,
                                          .transposed = static_cast<std::uint8_t>(is_along_depth ? 0
                                                                                  : is_right     ? 2
                                                                                                 : 1)};
      return tracing::emit(ir::Op::LoadFragment, {uint32, 4},
                           {is_along_depth ? line * pitch() + step : step * pitch() + line}, attribute.bits());
    }
    const tracing::Value item = tracing::item_id(int32);
    std::vector<tracing::Value> elements;
    for (int at = 0; at < 4 * in_word; ++at) {
      const int word = at / in_word;
      elements.push_back(element(line + ((item >> 2) & 7) + 8 * (is_right ? word / 2 : word % 2),
                                 step + ((item & 3) + 4 * (is_right ? word % 2 : word / 2)) * in_word + at % in_word));
    }
    return tracing::pack(schedules::packed_words(elements));
  }

  const TracedArray& array;
  bool is_along_depth;
};

const TracedArray& shared_matrix(const Input& handle, DType dtype) {
  const TracedArray& array = Tracer::current().array(handle);
  if (array.space != ir::Space::Shared || array.shape.size() != 2)
    refuse<ValueError>("MatrixSums: {} is not a shared array with two axes", array.title);
  if (array.traits.dtype != dtype)
    refuse<TypeError>("MatrixSums: {} has the dtype {}, not {}", array.title, dtype_name(array.traits.dtype),
                      dtype_name(dtype));
  return array;
}

}  // namespace

struct MatrixSums::State {
  State(int row_count, int column_count, DType factor_dtype)
      : rows(row_count), columns(column_count), factor(factor_dtype) {
    const int items = tracing::current_kernel().group_size;
    if (tracing::current_target().has_fragments(factor) && items % ir::fragment_items == 0 &&
        share_out(items / ir::fragment_items))
      return;
    for (int first = 0; first < rows * columns; first += items) plain.emplace_back(tracing::constant(sum_dtype(), 0));
  }

  DType sum_dtype() const { return ir::sum_dtype_of(factor); }

  /// Gives each subgroup a block of whole fragments, as square as can be, unless their number allows none.
  bool share_out(int subgroups) {
    std::optional<std::pair<int, int>> best;
    for (int across = 1; subgroups % across == 0; across *= 2) {
      const int down = subgroups / across;
      if (rows % (down * ir::fragment_side) != 0 || columns % (across * ir::fragment_side) != 0) continue;
      if (!best || rows / down + columns / across < best->first + best->second) best = {rows / down, columns / across};
    }
    if (!best) return false;
    share.emplace(schedules::Tiling::Unit::Subgroup, rows, columns, best->first, best->second);
    fragments.emplace(factor, best->first, best->second);
    return true;
  }

  /// The row-major position of one of the item's plain sums, which may lie past the end.
  static tracing::Value position_of(std::size_t number) {
    return tracing::item_id(int32) + number * static_cast<std::size_t>(tracing::current_kernel().group_size);
  }

  int rows;
  int columns;
  DType factor;
  /// It tells a use outside the block that declares the sums.
  Value marker = Tracer::current().wrap(tracing::constant(int32, 0));
  std::optional<schedules::Share> share;
  std::optional<schedules::FragmentSums> fragments;
  std::vector<tracing::Variable> plain;
};

MatrixSums::MatrixSums(std::int64_t rows, std::int64_t columns, DType factor) {
  Tracer::current();
  if (factor != float16 && factor != bfloat16 && factor != int8)
    refuse<TypeError>("MatrixSums: the factors must be float16, bfloat16 or int8, not {}", dtype_name(factor));
  const std::int64_t limit = max_sums_of_item * tracing::current_kernel().group_size;
  if (rows <= 0 || columns <= 0 || rows % ir::fragment_side != 0 || columns % ir::fragment_side != 0)
    refuse<ValueError>("MatrixSums: the rows and columns must be positive multiples of 16, not {} and {}", rows,
                       columns);
  if (rows > limit / columns)
    refuse<ValueError>("MatrixSums: {} x {} sums are more than {} for each of the group's items", rows, columns,
                       max_sums_of_item);
  state_ = std::make_shared<const State>(static_cast<int>(rows), static_cast<int>(columns), factor);
}

void MatrixSums::add_product(const Input& a, const Input& b, const ProductOptions& options) const {
  const State& state = *state_;
  Tracer::current().id_of(state.marker);
  const Factor left{shared_matrix(a, state.factor), !options.transpose_a};
  const Factor right{shared_matrix(b, state.factor), options.transpose_b};
  const auto fragment_depth = static_cast<int>(ir::fragment_words * 4 / itemsize(state.factor));
  if (left.line_count() != state.rows || right.line_count() != state.columns || left.depth() != right.depth()) {
    refuse<ValueError>("MatrixSums: a product of ({}, {}) and ({}, {}) does not give ({}, {})", left.line_count(),
                       left.depth(), right.depth(), right.line_count(), state.rows, state.columns);
  }
  if (left.depth() % fragment_depth != 0)
    refuse<ValueError>("MatrixSums: the inner size must be a multiple of {} for {}, not {}", fragment_depth,
                       dtype_name(state.factor), left.depth());

  tracing::barrier();
  if (state.fragments && state.share) {
    for (int step = 0; step < left.depth(); step += fragment_depth) {
      const auto fragment_of = [step](const Factor& factor, const tracing::Value& first_line, bool is_right) {
        return [=](int number) {
          return factor.fragment((first_line + number * ir::fragment_side).as({int32}), step, is_right);
        };
      };
      state.fragments->add(fragment_of(left, state.share->block_row, false),
                           fragment_of(right, state.share->block_column, true));
    }
  } else {
    tracing::for_range(int32, 0, left.depth(), 1, [&](const tracing::Value& step) {
      for (std::size_t number = 0; number < state.plain.size(); ++number) {
        const tracing::Value position = lesser(State::position_of(number), state.rows * state.columns - 1);
        const tracing::Value x = convert(left.element(position / state.columns, step), state.sum_dtype());
        const tracing::Value y = convert(right.element(position % state.columns, step), state.sum_dtype());
        state.plain[number].set(x * y + state.plain[number].get());
      }
    });
  }
  tracing::barrier();
}

void MatrixSums::store(const Array& to) const {
  const State& state = *state_;
  Tracer::current().id_of(state.marker);
  const TracedArray& array = shared_matrix(to, state.sum_dtype());
  if (array.shape != Shape{state.rows, state.columns})
    refuse<ValueError>("MatrixSums: {} has the shape {}, not ({}, {})", array.title, to_string(array.shape), state.rows,
                       state.columns);
  tracing::barrier();
  if (state.fragments && state.share) {
    const std::vector<std::vector<tracing::Value>> sums = state.fragments->get();
    for (std::size_t row = 0; row < sums.size(); ++row) {
      for (std::size_t column = 0; column < sums[row].size(); ++column)
        array.memory.store(state.share->rows[row] * state.columns + state.share->columns[column], sums[row][column]);
    }
  }
  for (std::size_t number = 0; number < state.plain.size(); ++number) {
    const tracing::Value position = State::position_of(number);
    array.memory.store(position, state.plain[number].get(), position < state.rows * state.columns);
  }
  tracing::barrier();
}

}  // namespace tenure::lang
