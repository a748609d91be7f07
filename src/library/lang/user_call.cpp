#include "library/lang/user_call.hpp"

#include <algorithm>

#include "compiler/lowering/lower.hpp"

namespace tenure::lang {

void UserCall::add_attributes(KeyBuilder& key) const {
  key.add(content.low, content.high, hash_bytes(description).low, group_count);
  for (const Word& word : words) key.add(word.kind, word.value, word.position);
}

bool UserCall::takes_number(std::size_t input) const {
  return std::ranges::any_of(
      words, [&](const Word& word) { return word.kind == Word::Kind::Scalar && word.position == input; });
}

std::vector<schedules::CompositeLaunch> UserCall::plan(const std::vector<schedules::CompositeOperand>& inputs,
                                                       const std::vector<schedules::CompositeOperand>& outputs,
                                                       const ir::Target& /*target*/,
                                                       const schedules::NewSlot& /*new_slot*/) const {
  schedules::Call call{content,
                       [traced = kernel](const ir::Target& target) { return lowering::lower(*traced, target); },
                       [text = description] { return text; }, group_count};
  call.is_open_ended = true;
  for (const schedules::CompositeOperand& output : outputs) call.writes.push_back(output.address.slot);
  for (const Word& word : words) {
    if (word.kind == Word::Kind::Number) {
      call.arguments.push_back(schedules::number(word.value));
      continue;
    }
    const std::size_t slot = (word.kind == Word::Kind::Result ? outputs : inputs)[word.position].address.slot;
    call.arguments.push_back(
        {word.kind == Word::Kind::Scalar ? schedules::Argument::Kind::Scalar : schedules::Argument::Kind::Address,
         word.value, slot});
    if (word.kind == Word::Kind::Input) call.reads.push_back(slot);
  }
  // Nothing is known of its loops, so each instruction counts once.
  return {{std::move(call), static_cast<double>(group_count) * kernel->group_size * kernel->size()}};
}

}  // namespace tenure::lang
