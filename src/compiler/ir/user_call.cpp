#include "compiler/ir/user_call.hpp"

#include <algorithm>

namespace tenure::ir {

bool UserCall::takes_number(std::size_t input) const {
  return std::ranges::any_of(
      words, [&](const Word& word) { return word.kind == Word::Kind::Scalar && word.position == input; });
}

Hash UserCall::key() const {
  KeyBuilder key;
  key.add(content.low, content.high, hash_bytes(description).low, group_count);
  for (const Word& word : words) key.add(word.kind, word.value, word.position);
  for (const Result& result : results) key.add(result.dtype, result.shape, result.start ? *result.start + 1 : 0);
  return key.hash();
}

}  // namespace tenure::ir
