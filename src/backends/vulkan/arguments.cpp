#include "backends/vulkan/arguments.hpp"

#include <algorithm>
#include <cstring>

#include "base/dtype.hpp"

namespace tenure::vulkan {

ArgumentLayout::ArgumentLayout(const ir::Kernel& kernel, std::int64_t push_bytes)
    : places_(static_cast<std::size_t>(kernel.argument_count)) {
  for (const ir::Memory& memory : kernel.memories) {
    if (ir::is_argument(memory.space)) places_[static_cast<std::size_t>(memory.argument_slot)].word_count = 2;
  }
  for (const ir::Instruction& instruction : kernel.code) {
    if (instruction.op != ir::Op::Argument) continue;
    std::uint32_t& count = places_[instruction.attribute].word_count;
    count = std::max(count, itemsize(instruction.type.dtype) == 8 ? 2U : 1U);
  }
  // The 64-bit arguments come first, so that they are aligned and a device can read each with one load.
  word_count_ = 2;
  for (const std::uint32_t size : {2U, 1U}) {
    for (Place& place : places_) {
      if (place.word_count != size) continue;
      place.first_word = word_count_;
      word_count_ += size;
    }
  }
  const auto room = static_cast<std::uint32_t>(push_bytes / 8 * 2);
  pushed_count_ = word_count_ <= room ? word_count_ : room - 2;
}

void ArgumentLayout::pack(std::span<const std::uint64_t> arguments, std::vector<std::uint32_t>& words) const {
  words.assign(word_count_, 0);
  for (std::size_t slot = 0; slot < places_.size(); ++slot)
    std::memcpy(&words[places_[slot].first_word], &arguments[slot], places_[slot].word_count * sizeof(std::uint32_t));
}

}  // namespace tenure::vulkan
