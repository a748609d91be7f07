#include "frontend/program/operators.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.hpp"
#include "frontend/program/functions.hpp"
#include "frontend/program/limits.hpp"

namespace tenure::program {
namespace {

constexpr std::array operators = std::to_array<Operator>({
    {"==", comparison_precedence, "equal"},
    {"!=", comparison_precedence, "not_equal"},
    {"<", comparison_precedence, "less"},
    {"<=", comparison_precedence, "less_equal"},
    {">", comparison_precedence, "greater"},
    {">=", comparison_precedence, "greater_equal"},
    {"|", 2, "bitwise_or"},
    {"^", 3, "bitwise_xor"},
    {"&", 4, "bitwise_and"},
    {"<<", 5, "bitwise_left_shift"},
    {">>", 5, "bitwise_right_shift"},
    {"+", 6, "add"},
    {"-", 6, "subtract"},
    {"*", 7, "multiply"},
    {"/", 7, "divide"},
    {"//", 7, "floor_divide"},
    {"%", 7, "remainder"},
    {"@", 7, "matmul"},
    {"**", power_precedence, "pow"},
});

bool are_equal(const Value& a, const Value& b) {
  if (a.is<Handle>() || b.is<Handle>()) fail<TypeError>("lists that hold tensors cannot be compared");
  if (a.is<Number>() && b.is<Number>()) return to_truth(find_function("equal")->call({a, b}, {}, std::nullopt));
  if (a.is<std::string>() && b.is<std::string>()) return *a.get<std::string>() == *b.get<std::string>();
  if (a.is<DType>() || b.is<DType>()) return to_dtype(a, {"the left operand"}) == to_dtype(b, {"the right operand"});
  const auto* left = a.get<Sequence>();
  const auto* right = b.get<Sequence>();
  if (left == nullptr || right == nullptr) return a.content.index() == b.content.index();
  return left->kind() == right->kind() && std::equal(left->items().begin(), left->items().end(), right->items().begin(),
                                                     right->items().end(), are_equal);
}

Value concatenated(const Sequence& a, const Sequence& b) {
  std::vector<Value> items = a.items();
  items.insert(items.end(), b.items().begin(), b.items().end());
  return {Sequence(a.kind(), std::move(items))};
}

Value repeated(const Sequence& sequence, const Value& count) {
  const Integer wanted = to_wide_integer(count, {"a list's repeat count"});
  const auto times = static_cast<std::size_t>(std::clamp<Integer>(wanted, 0, max_list_entries + 1));
  check_list_entries(times * sequence.total_entries());
  std::vector<Value> items;
  while (items.size() < times * sequence.items().size()) {
    items.insert(items.end(), sequence.items().begin(), sequence.items().end());
  }
  return {Sequence(sequence.kind(), std::move(items))};
}

/// Python lets a slice's bounds be any size.
std::optional<std::int64_t> slice_part(const Value& part) {
  if (part.is<None>()) return std::nullopt;
  constexpr Integer limit = std::numeric_limits<std::int64_t>::max();
  return static_cast<std::int64_t>(std::clamp(to_wide_integer(part, {"each part of a slice"}), -limit, limit));
}

Value slice_sequence(const Sequence& sequence, const Slice& range) {
  const Integer size = std::ssize(sequence.items());
  const bool forward = range.step > 0;
  const Integer lowest = forward ? 0 : -1;
  const Integer highest = lowest + size;
  const auto resolve = [&](std::optional<std::int64_t> bound, Integer fallback) {
    return bound ? std::clamp<Integer>(*bound < 0 ? *bound + size : *bound, lowest, highest) : fallback;
  };
  const Integer stop = resolve(range.stop, forward ? highest : lowest);
  std::vector<Value> items;
  for (Integer i = resolve(range.start, forward ? lowest : highest); forward ? i < stop : i > stop; i += range.step) {
    items.push_back(sequence.items()[static_cast<std::size_t>(i)]);
  }
  return {Sequence(sequence.kind(), std::move(items))};
}

}  // namespace

const Operator* find_operator(std::string_view symbol) {
  for (const Operator& op : operators) {
    if (op.symbol == symbol) return &op;
  }
  return nullptr;
}

Value apply_operator(const Operator& op, const Value& a, const Value& b) {
  const bool is_arithmetic = a.is<Handle>() || b.is<Handle>() || (a.is<Number>() && b.is<Number>() && op.symbol != "@");
  // No device is needed: a list goes to the device of the other operand.
  if (is_arithmetic) return find_function(op.function)->call({a, b}, {}, std::nullopt);

  if (op.symbol == "==" || op.symbol == "!=") return {Number(are_equal(a, b) == (op.symbol == "=="))};
  const auto* left = a.get<Sequence>();
  const auto* right = b.get<Sequence>();
  if (op.symbol == "+" && left != nullptr && right != nullptr && left->kind() == right->kind()) {
    return concatenated(*left, *right);
  }
  if (op.symbol == "*" && left != nullptr) return repeated(*left, b);
  if (op.symbol == "*" && right != nullptr) return repeated(*right, a);
  fail<TypeError>("'{}' is not defined for {} and {}{}", op.symbol, describe(a), describe(b),
                  left != nullptr || right != nullptr ? "; asarray makes a tensor of a list" : "");
}

Value apply_in_place(const Operator& op, const Value& a, const Value& b) {
  const auto* tensor = a.get<Handle>();
  if (tensor == nullptr) return apply_operator(op, a, b);
  return {functions::Function(find_function(op.function)->entry).call_in_place(*tensor, b)};
}

Slice make_slice(const Value& start, const Value& stop, const Value& step) {
  const Slice range = slice(slice_part(start), slice_part(stop), slice_part(step).value_or(1));
  if (range.step == 0) fail<ValueError>("a slice's step cannot be zero");
  return range;
}

Value subscript(const Value& container, const Value& index) {
  if (const auto* tensor = container.get<Handle>()) return {functions::get_item(*tensor, index)};
  const auto* sequence = container.get<Sequence>();
  if (sequence == nullptr) fail<TypeError>("{} cannot be indexed", describe(container));
  if (const auto* range = index.get<Slice>()) return slice_sequence(*sequence, *range);

  const std::int64_t size = std::ssize(sequence->items());
  const std::int64_t position = to_integer(index, {"a list's index"});
  if (position < -size || position >= size) {
    fail<IndexError>("index {} is out of range for {} of length {}", position, describe(container), size);
  }
  return sequence->items()[static_cast<std::size_t>(position < 0 ? position + size : position)];
}

}  // namespace tenure::program
