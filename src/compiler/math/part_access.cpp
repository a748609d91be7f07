#include "compiler/math/part_access.hpp"

#include <algorithm>
#include <functional>

#include "compiler/trace/trace.hpp"

namespace tenure::math {
namespace {

using tracing::Value;
using Vectors = std::vector<Value>;

/// Vectors of `width` lanes that hold `total` values in all.
Vectors packed(int total, int width, const std::function<Value(int)>& value_at) {
  Vectors vectors;
  Vectors lanes;
  for (int place = 0; place < total; ++place) {
    lanes.push_back(value_at(place));
    if (std::ssize(lanes) == width) vectors.push_back(pack(std::exchange(lanes, {})));
  }
  return vectors;
}

Value lane_at(const Vectors& vectors, int place) {
  const int width = vectors[0].lanes();
  return extract(vectors[static_cast<std::size_t>(place / width)], place % width);
}

// `separated` and `interleaved` work in rounds, in which each vector is a shuffle of two others: one CPU instruction.

Vectors separated(Vectors vectors, int parts, int lanes) {
  const int total = parts * lanes;
  for (int rest = parts; rest > 1; rest /= 2)
    vectors = packed(total, lanes, [&](int place) { return lane_at(vectors, 2 * place % total + 2 * place / total); });
  return vectors;
}

Vectors interleaved(Vectors vectors, int parts, int width) {
  const int total = parts * vectors[0].lanes();
  for (int rest = parts; rest > 1; rest /= 2)
    vectors = packed(total, width, [&](int place) { return lane_at(vectors, place / 2 + place % 2 * total / 2); });
  return vectors;
}

}  // namespace

Vectors access_run_of_parts(const ir::Instruction& access, const Value& index, const Vectors& values,
                            const Value& mask) {
  const tracing::Array memory = tracing::Array::existing(access.attribute);
  const int parts = part_count(access.type.dtype);
  const int lanes = access.type.lanes;
  const int width = std::max(lanes, parts);
  const Value first = convert(index, int64) * parts;
  const auto runs = static_cast<std::size_t>(parts * lanes / width);
  const Vectors masks = mask.lanes() == 1
                            ? Vectors(runs, mask)
                            : packed(parts * lanes, width, [&](int place) { return extract(mask, place / parts); });
  Vectors vectors = values.empty() ? Vectors(runs) : interleaved(values, parts, width);
  for (std::size_t run = 0; run < runs; ++run) {
    const Value start = first + static_cast<int>(run) * width;
    if (values.empty()) {
      vectors[run] = memory.load_run(start, width, masks[run]);
    } else {
      memory.store(start, vectors[run], masks[run]);
    }
  }
  return values.empty() ? separated(vectors, parts, lanes) : Vectors{};
}

}  // namespace tenure::math
