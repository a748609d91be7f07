#include "tenure/lang/random.hpp"

#include "library/core/random_draws.hpp"
#include "library/lang/tracer.hpp"
#include "tenure/lang/math.hpp"

namespace tenure::lang {
namespace {

namespace draws = core::draws;

Value integer_as(DType dtype, std::string_view function, std::string_view what, const Value& value) {
  if (!is_integer(value.dtype()))
    refuse<TypeError>("{}: {} must be an integer, not {}", function, what, dtype_name(value.dtype()));
  return astype(value, dtype);
}

/// The two random words of a position.
class Words {
 public:
  Words(std::string_view function, const Value& seed, const Value& position)
      : seed_(integer_as(uint64, function, "the seed", seed)),
        position_(integer_as(uint64, function, "the position", position)) {}

  Value first() const { return detail::call("threefry", {position_, seed_}); }
  Value second() const { return detail::call("threefry", {position_ | draws::second_word_bit, seed_}); }

 private:
  Value seed_;
  Value position_;
};

DType drawn_dtype(std::string_view function, DType dtype) {
  if (dtype != float32 && dtype != float64)
    refuse<TypeError>("{}: the dtype must be float32 or float64, not {}", function, dtype_name(dtype));
  return dtype;
}

}  // namespace

Value random_bits(const Value& seed, const Value& position) { return Words("random_bits", seed, position).first(); }

Value random_uniform(const Value& seed, const Value& position, DType dtype) {
  constexpr std::string_view name = "random_uniform";
  return draws::fraction(Words(name, seed, position).first(), drawn_dtype(name, dtype));
}

Value random_normal(const Value& seed, const Value& position, DType dtype) {
  constexpr std::string_view name = "random_normal";
  return draws::standard_normal(Words(name, seed, position), drawn_dtype(name, dtype));
}

Value random_integer(const Value& seed, const Value& position, const Value& low, const Value& high) {
  constexpr std::string_view name = "random_integer";
  const Words words(name, seed, position);
  const Value least = integer_as(int64, name, "low", low);
  const Value count = bitcast(maximum(integer_as(int64, name, "high", high), least), uint64) - bitcast(least, uint64);
  const Value first = words.first();
  const Value offset = where(count <= draws::most_for_one_word, draws::below_small(first, count),
                             draws::below_large(first, words.second(), count));
  return bitcast(bitcast(least, uint64) + offset, int64);
}

}  // namespace tenure::lang
