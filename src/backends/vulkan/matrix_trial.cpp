#include "backends/vulkan/matrix_trial.hpp"

#include <algorithm>

#include "backends/vulkan/arithmetic_trial.hpp"
#include "compiler/ir/matrix.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/contraction/sums.hpp"

namespace tenure::vulkan {
namespace {

using tracing::Value;

/// Small integers, which differ from one line to the next and from one step to the next.
Value trial_element(const Value& line, const Value& step, bool is_right) {
  return ((line * (is_right ? 37 : 29) + step * (is_right ? 23 : 41) + line * step) & 127) - 64;
}

/// Whether all sums of the item are right.
Value try_factor(DType factor) {
  const int in_word = 4 / static_cast<int>(itemsize(factor));
  const int depth = ir::fragment_words * in_word;
  const Value item = tracing::item_id(int32);
  const auto word_at = [&](const Value& run, const Value& word, bool is_right, bool is_transposed) {
    std::vector<Value> elements;
    for (int lane = 0; lane < in_word; ++lane) {
      const Value place = word * in_word + lane;
      elements.push_back(
          convert(is_transposed ? trial_element(place, run, is_right) : trial_element(run, place, is_right), factor));
    }
    return schedules::packed_words(elements)[0];
  };
  const auto loaded = [&](bool is_right, bool is_transposed) {
    const auto array = tracing::Array::shared(uint32, std::int64_t{ir::fragment_side} * ir::fragment_words);
    std::vector<Value> words;
    words.reserve(4);
    for (int word = 0; word < 4; ++word)
      words.push_back(word_at(item >> 1, (item & 1) * 4 + word, is_right, is_transposed));
    array.store(item * 4, tracing::pack(words));
    tracing::barrier();
    const ir::MatrixAttribute attribute{.memory = static_cast<std::uint16_t>(array.memory()),
                                        .count = 2,
                                        .factor = factor,
                                        .is_right = is_right,
                                        .transposed = static_cast<std::uint8_t>(is_transposed ? is_right ? 2 : 1 : 0)};
    return tracing::emit(ir::Op::LoadFragment, {uint32, 4}, {tracing::constant(int32, 0)}, attribute.bits());
  };
  const auto assembled = [&](bool is_right) {
    std::vector<Value> words;
    for (int word = 0; word < 4; ++word) {
      const auto [later_line, later_word] = is_right ? std::pair(word / 2, word % 2) : std::pair(word % 2, word / 2);
      words.push_back(word_at((item >> 2) + 8 * later_line, (item & 3) + 4 * later_word, is_right, false));
    }
    return tracing::pack(words);
  };

  const schedules::FragmentSums sums(factor, ir::fragment_side, ir::fragment_side);
  const bool transposes = factor != int8;
  sums.add([&](int) { return loaded(false, transposes); }, [&](int) { return assembled(true); });
  sums.add([&](int) { return assembled(false); }, [&](int) { return loaded(true, transposes); });
  sums.add([&](int) { return loaded(false, false); }, [&](int) { return loaded(true, false); });
  const schedules::Share share(schedules::Tiling::Unit::Subgroup, ir::fragment_side, ir::fragment_side,
                               ir::fragment_side, ir::fragment_side);
  const std::vector<std::vector<Value>> found = sums.get();
  Value is_right = true;
  for (std::size_t row = 0; row < share.rows.size(); ++row) {
    for (std::size_t column = 0; column < share.columns.size(); ++column) {
      const tracing::Variable wanted(tracing::constant(int32, 0));
      tracing::for_range(int32, 0, depth, 1, [&](const Value& step) {
        wanted.set(wanted.get() +
                   3 * trial_element(share.rows[row], step, false) * trial_element(share.columns[column], step, true));
      });
      is_right = is_right & (found[row][column] == convert(wanted.get(), found[row][column].dtype()));
    }
  }
  return is_right;
}

}  // namespace

ir::Kernel matrix_trial_kernel(const ir::Target& target) {
  ir::Kernel start;
  start.group_size = ir::fragment_items;
  const auto body = [&] {
    Value is_right = true;
    for (const DType factor : {float16, bfloat16, int8}) {
      if (target.has_fragments(factor)) is_right = is_right & try_factor(factor);
    }
    tracing::Array::output(int32).store(tracing::item_id(int32), convert(is_right, int32));
  };
  return lowering::lower(tracing::build_kernel(target, start, body), target);
}

bool try_matrices(runtime::Backend& backend) {
  std::array<std::int32_t, ir::fragment_items> verdicts{};
  run_trial(backend, matrix_trial_kernel(backend.properties().target), 1, std::as_writable_bytes(std::span(verdicts)),
            {0});
  return std::ranges::count(verdicts, 1) == ir::fragment_items;
}

}  // namespace tenure::vulkan
