#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "program/number.hpp"
#include "tenure/tensor.hpp"

namespace tenure::program {

struct Value;

struct None {};

/// An immutable list or tuple. Copies share their items.
class Sequence {
 public:
  enum class Kind : std::uint8_t { Tuple, List };

  /// Throws ValueError past `max_nesting`, which is what lets code recurse over values, destructors included.
  Sequence(Kind kind, std::vector<Value> items);

  Kind kind() const { return kind_; }
  const std::vector<Value>& items() const { return *items_; }
  /// The entries at every depth, with a shared list counted at each of its places.
  std::size_t total_entries() const { return total_entries_; }

 private:
  std::shared_ptr<const std::vector<Value>> items_;
  std::size_t total_entries_ = 0;
  int depth_ = 1;
  Kind kind_;
};

/// Whatever an expression can give.
struct Value {
  std::variant<None, Number, Tensor, DType, std::string, Slice, Ellipsis, Sequence> content;

  /// Null if the value is something else.
  template <class T>
  const T* get() const {
    return std::get_if<T>(&content);
  }

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(content);
  }
};

Value integer_to_value(std::int64_t integer);

/// What the value is, for messages: "a float", "a tensor of shape (2, 3)".
std::string describe(const Value& value);

/// Throws ValueError if this many list entries are over `max_list_entries`.
void check_list_entries(std::size_t count);

}  // namespace tenure::program
