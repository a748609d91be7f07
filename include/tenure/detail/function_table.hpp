#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenure/detail/handle.hpp"

// Tenure's functions by name, on dynamically typed values: what a binding for another language is built on. PROGRAM and
// the Python module are two such front ends.

#pragma GCC visibility push(default)
namespace tenure::functions {

struct Value;

struct None {};

/// Wider than any dtype, so that `2**64 - 1` and `-2**63` are exact, as they are in Python.
__extension__ using Integer = __int128;

/// A number on the host. It is weak, as in NumPy 2: it takes the dtype of the tensor that it is combined with.
using Number = std::variant<bool, Integer, double, Scalar::Complex>;

/// An integer too large even for `Integer`. Only a floating dtype or a field can take it.
struct HugeInteger {
  /// Infinite if the integer is beyond `double`.
  double rounded = 0;
  /// The bytes of its absolute value, with the most significant first.
  std::string magnitude;
};

/// Packed row-major elements in host memory. They are copied to the device of the call that uses them.
struct HostArray {
  std::span<const std::byte> bytes;
  DType dtype = float64;
  Shape shape;
  /// Keeps `bytes` valid.
  std::shared_ptr<const void> owner;
};

/// The type of a tuple whose entries have names.
struct Record {
  std::string_view name;
  std::vector<std::string_view> fields;
};

/// An immutable list or tuple. Copies share their items.
class Sequence {
 public:
  enum class Kind : std::uint8_t { Tuple, List };
  /// The limit is what lets code recurse over values, destructors included.
  static constexpr int max_depth = 100;

  /// Throws ValueError past `max_depth`.
  Sequence(Kind kind, std::vector<Value> items, const Record* record = nullptr);

  Kind kind() const { return kind_; }
  const std::vector<Value>& items() const { return *items_; }
  /// Null unless the entries have names.
  const Record* record() const { return record_; }
  /// The entries at every depth, with a shared list counted at each of its places.
  std::size_t total_entries() const { return total_entries_; }

 private:
  std::shared_ptr<const std::vector<Value>> items_;
  const Record* record_;
  std::size_t total_entries_ = 0;
  int depth_ = 1;
  Kind kind_;
};

/// An argument or a result. A device is its name. No result holds a HugeInteger or a HostArray.
struct Value {
  /// Later versions may add alternatives.
  std::variant<None, Number, Handle, DType, std::string, Slice, Ellipsis, Sequence, HugeInteger,
               std::shared_ptr<const HostArray>>
      content;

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

struct Entry;

/// One function of the table. Where NumPy's gives a view, its result aliases the argument.
class Function {
 public:
  using Unary = Tensor (*)(const Tensor&);
  using Binary = Tensor (*)(const Operand&, const Operand&);

  explicit Function(const Entry& entry) : entry_(&entry) {}

  /// "sum", or "random.normal".
  std::string_view name() const;
  /// The parameters as Python writes them: "x, /, *, axis=None".
  std::string signature() const;
  /// The same with NumPy's positional arguments, as a method shows them: "x, /, axis=None".
  std::string numpy_signature() const;
  /// Either of them with each parameter's type, and the result's, as the type stubs name them.
  std::string typed_signature(bool has_numpy_positions) const;
  std::string result_annotation() const;
  std::string_view description() const;
  /// NumPy's other spellings of the name.
  std::vector<std::string_view> other_names() const;
  /// The heading that it has in the reference, such as "Reductions".
  std::string_view family() const;
  /// Whether Python has it only as a method of tensors, as NumPy does.
  bool is_method_only() const;

  /// `keywords` name the last of `arguments`. Both signatures are accepted, and so are NumPy's names for
  /// keywords. `device` is for new tensors when no argument decides it.
  Value call(std::span<const Value> arguments, std::span<const std::string_view> keywords = {},
             const std::optional<Device>& device = std::nullopt) const;
  /// `x += other` and the other in-place operators. The result must have the shape of `x`, and a dtype of no higher
  /// kind. Returns the handle to bind to the name `x`: `x` itself, or if `x` is a scalar a new handle, which may have
  /// any shape and dtype.
  Handle call_in_place(const Handle& x, const Value& other) const;
  /// The same for an `x` that is no scalar.
  void update_in_place(const Handle& x, const Operand& other) const;

  /// The C++ function, if this is an elementwise one of so many operands; else null. It is a faster way to the same
  /// result when an operand is a tensor.
  Unary unary() const;
  Binary binary() const;

 private:
  const Entry* entry_;
};

/// Family by family.
std::vector<Function> all_functions();
/// Also knows NumPy's other spellings, such as "arcsin".
std::optional<Function> find_function(std::string_view name);

/// NumPy's `x[index]` and `x[index] = value`.
Handle get_item(const Handle& x, const Value& index);
void set_item(const Handle& x, const Value& index, const Value& value);

/// Waits for the elements, and gives them in row-major order.
std::vector<Number> read_numbers(const Tensor& tensor);

}  // namespace tenure::functions
#pragma GCC visibility pop
