#include "compiler/schedules/fields/sponge.hpp"

#include <algorithm>
#include <span>

#include "compiler/math/field.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;
using State = std::vector<Value>;

constexpr int sponge_group_size = 128;
/// On the CPU a task makes about so many permutations, which take some tens of microseconds.
constexpr std::int64_t task_permutations = 128;

/// Pairs are added first, so that few additions wait for each other.
Value sum_of(std::span<const Value> terms) {
  if (terms.size() == 1) return terms[0];
  const Value first = sum_of(terms.first(terms.size() / 2));
  return first + sum_of(terms.subspan(terms.size() / 2));
}

Value raised(const Value& x, std::int64_t exponent) {
  if (exponent == 1) return x;
  const Value lower = raised(x, exponent / 2);
  return lower * raised(x, exponent - exponent / 2);
}

/// `sum + x * factor`. A small negative factor is a few additions and a subtraction.
Value add_multiple(const Value& sum, const Value& x, std::uint64_t factor) {
  const std::uint64_t negated = field_of(x.dtype()).modulus - factor;
  const Value multiple = x * math::field_constant(x.dtype(), std::min(factor, negated));
  return negated < factor ? sum - multiple : sum + multiple;
}

State times_matrix(const std::vector<std::vector<std::uint64_t>>& matrix, std::span<const Value> x) {
  const std::vector<std::vector<std::uint64_t>> circulant = {{2, 3, 1, 1}, {1, 2, 3, 1}, {1, 1, 2, 3}, {3, 1, 1, 2}};
  if (matrix == circulant) {
    // Row i is the sum of all, plus x[i] + 2 x[i + 1]. Neighbouring rows share most of that.
    const State pairs = {x[0] + x[1], x[2] + x[3]};
    const Value all = pairs[0] + pairs[1];
    State result;
    for (const std::size_t i : {0, 2}) {
      const Value shared = all + x[i + 1];
      result.push_back(shared + pairs[i / 2]);
      result.push_back(shared + (x[2 - i] + x[2 - i]));
    }
    return result;
  }
  State result;
  for (const std::vector<std::uint64_t>& row : matrix) {
    Value sum = x[0] * math::field_constant(x[0].dtype(), row[0]);
    for (std::size_t i = 1; i < row.size(); ++i) sum = add_multiple(sum, x[i], row[i]);
    result.push_back(sum);
  }
  return result;
}

/// A state, in variables.
class Permutation {
 public:
  Permutation(const Poseidon2Constants& constants, const BatchEntry& entry, ir::Type type)
      : constants_(constants), entry_(entry) {
    while (state_.size() < constants.diagonal.size()) state_.emplace_back(Value(0).as(type));
  }

  const tracing::Variable& operator[](std::int64_t position) const { return state_[position]; }

  /// The rounds are loops, which compile quickly and fit in a GPU's cache of instructions.
  void run() const {
    const std::int64_t width = std::ssize(state_);
    const std::int64_t full_rounds = std::ssize(constants_.external);
    set(mixed(get()));
    tracing::for_range(int32, 0, 2, 1, [&](const Value& half) {
      tracing::for_range(int32, 0, half * constants_.internal.size(), 1,
                         [&](const Value& round) { partial_round(round + full_rounds * width); });
      tracing::for_range(int32, half * (full_rounds / 2), (half + 1) * (full_rounds / 2), 1,
                         [&](const Value& round) { full_round(round * width); });
    });
  }

 private:
  State get() const {
    State values;
    for (const tracing::Variable& variable : state_) values.push_back(variable.get());
    return values;
  }

  void set(const State& values) const {
    for (std::size_t i = 0; i < state_.size(); ++i) state_[i].set(values[i]);
  }

  Value substituted(const Value& x, const Value& constant) const {
    return raised(x + entry_.read(1, constant), constants_.degree);
  }

  /// Each four elements are multiplied by the matrix, and then get the sum of all those products.
  State mixed(const State& x) const {
    std::vector<State> columns(4);
    for (std::size_t first = 0; first < x.size(); first += 4) {
      const State product = times_matrix(constants_.matrix, std::span(x).subspan(first, 4));
      for (std::size_t i = 0; i < 4; ++i) columns[i].push_back(product[i]);
    }
    State result(x.size());
    for (std::size_t column = 0; column < 4; ++column) {
      const Value sum = sum_of(columns[column]);
      for (std::size_t row = 0; row < x.size() / 4; ++row) result[4 * row + column] = columns[column][row] + sum;
    }
    return result;
  }

  void full_round(const Value& first_constant) const {
    State x = get();
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = substituted(x[i], first_constant + i);
    set(mixed(x));
  }

  void partial_round(const Value& constant) const {
    State x = get();
    x[0] = substituted(x[0], constant);
    const Value sum = sum_of(std::span(x).subspan(1)) + x[0];
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = add_multiple(sum, x[i], constants_.diagonal[i]);
    set(x);
  }

  const Poseidon2Constants& constants_;
  const BatchEntry& entry_;
  std::vector<tracing::Variable> state_;
};

void hash_row(const BatchEntry& entry, const SpongeShape& shape, const Poseidon2Constants& constants, ir::Type type) {
  const Permutation state(constants, entry, type);
  const std::int64_t last_length = (shape.row_length - 1) % shape.rate + 1;
  const auto absorb = [&](const Value& first) {
    for (std::int64_t i = 0; i < std::min(shape.rate, shape.row_length); ++i) {
      const Value is_given = i < last_length ? true : first + i < shape.row_length;
      const Value element = entry.read(0, is_given.is(1) ? first + i : lesser(first + i, shape.row_length - 1));
      state[i].set(select(is_given, element, state[i].get()));
    }
    state.run();
  };
  shape.row_length <= shape.rate
      ? absorb(0)
      : tracing::for_range(ir::position_dtype(2 * shape.row_length), 0, shape.row_length, shape.rate, absorb);
  entry.write([&](std::size_t /*result*/, const Value& position) { return state[*position.integer()].get(); },
              [](std::int64_t count, const std::function<void(const Value&)>& body) {
                for (std::int64_t position = 0; position < count; ++position) body(position);
              });
}

int lanes_for(DType dtype, const ir::Target& target) {
  return target.has_groups() ? 1 : target.vector_bytes / static_cast<int>(itemsize(dtype));
}

}  // namespace

Sponge::Sponge(DType dtype, std::int64_t row_count, const SpongeShape& shape, Poseidon2Constants constants)
    : dtype(dtype), shape(shape), constants(std::move(constants)) {
  batch_rank = 1;
  results = {{dtype, {row_count, shape.kept}}};
}

std::vector<std::uint64_t> Sponge::round_constants(const Poseidon2Constants& constants) {
  std::vector<std::uint64_t> all;
  for (const std::vector<std::uint64_t>& row : constants.external) all.insert(all.end(), row.begin(), row.end());
  all.insert(all.end(), constants.internal.begin(), constants.internal.end());
  return all;
}

void Sponge::add_attributes(KeyBuilder& key) const {
  key.add(dtype, shape.row_length, shape.rate, shape.kept, constants.external.size(), constants.internal.size(),
          constants.degree, constants.diagonal);
  for (const std::vector<std::uint64_t>& row : constants.matrix) key.add(row);
}

BatchedComposite::Grid Sponge::grid(const ir::Target& target) const {
  const std::int64_t permutations = ceil_div(shape.row_length, shape.rate);
  // For each element, a full round is worth about 25 additions, and a partial one 8.
  const std::size_t additions =
      constants.diagonal.size() * (25 * constants.external.size() + 8 * constants.internal.size());
  const double operations = static_cast<double>(additions) * static_cast<double>(permutations);
  if (!target.has_groups())
    return {1, round_up(ceil_div(task_permutations, permutations), lanes_for(dtype, target)), true, operations};
  const int size = std::min(sponge_group_size, target.max_group_size);
  return {size, size, true, operations};
}

std::function<void(BatchFrames&)> Sponge::body() const {
  return [sponge = *this](BatchFrames& frames) {
    const ir::Target& target = tracing::current_target();
    const int lanes = lanes_for(sponge.dtype, target);
    const std::int64_t rows = sponge.grid(target).entries_in_group;
    const Value first = tracing::group_id(frames.index()) * rows;
    const auto run = [&](const Value& row) {
      hash_row(frames.entry(row, lanes), sponge.shape, sponge.constants, {sponge.dtype, lanes});
    };
    if (target.has_groups()) return run(first + tracing::item_id(frames.index()));
    tracing::for_range(frames.index(), first, lesser(first + rows, frames.entry_count()), lanes, run);
  };
}

}  // namespace tenure::schedules
