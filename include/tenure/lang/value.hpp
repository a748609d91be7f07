#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tenure/scalar.hpp"

// A kernel's body runs once on the host, where its operations on Values are recorded. See docs/kernels.md.

#pragma GCC visibility push(default)
namespace tenure::lang {

class Value;

/// Nothing in `detail` is part of the interface.
namespace detail {

struct Access;

struct NotKnownToHost {
  template <class Never = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<Never>,
                  "a traced value is not known until the kernel runs: write lang::if_(condition, body) for `if`, "
                  "lang::while_ or lang::range for a loop, lang::where for `?:`, and `&` and `|` for `&&` and `||`");
    return false;
  }
};

/// The elementwise function of that name.
Value call(std::string_view function, std::span<const Value> operands);
Value call(std::string_view function, std::initializer_list<Value> operands);

}  // namespace detail

/// A number or a short vector that each item computes. It cannot be changed: a `Var` can. It can be used until the end
/// of the branch or loop that it was made in.
class Value : public detail::NotKnownToHost {
 public:
  /// A number is weak: it takes the dtype of the value that it is combined with.
  Value(Scalar number) : number_(number) {}
  template <Element T>
  Value(T number) : number_(number) {}

  Value(const Value&) = default;
  Value(Value&&) = default;
  Value& operator=(const Value&) = delete;
  ~Value() = default;

  DType dtype() const;
  /// 1 unless it is a vector.
  int lanes() const { return lanes_.empty() ? 1 : static_cast<int>(lanes_.size()); }
  Value operator[](int lane) const;

 private:
  friend struct detail::Access;

  enum class Kind : std::uint8_t { Number, Argument, Traced, WeakTraced };

  Scalar number_;
  Kind kind_ = Kind::Number;
  std::int32_t id_ = 0;
  std::uint64_t trace_ = 0;
  std::vector<Value> lanes_;
};

/// A local that can be changed, in branches and loops too. It keeps its first dtype and its lanes. What is assigned is
/// converted, but never to a lower kind, as from a float to an integer.
class Var : public detail::NotKnownToHost {
 public:
  explicit Var(const Value& initial);
  Var(const Value& initial, DType dtype);
  /// This number is not weak: `Var sum(0.0F)` is a `float32`.
  template <Element T>
  explicit Var(T initial) : Var(Value(initial), dtype_of<T>()) {}

  /// A copy is a new variable. So is a move, since what was moved from may be assigned to, as `std::swap` does.
  Var(const Var& other) : Var(other.get()) {}
  ~Var() = default;
  Var& operator=(const Var& other) { return *this = other.get(); }
  Var& operator=(const Value& value);

  /// What it holds now.
  Value get() const;
  operator Value() const { return get(); }
  DType dtype() const { return handle_.dtype(); }
  Value operator[](int lane) const { return get()[lane]; }

 private:
  Value handle_;
};

/// A vector of 2 to 16 numbers, in the dtype of their sum. Operations work on each lane.
Value vector(const std::vector<Value>& lanes);
/// The sum of a vector's lanes, added in order.
Value sum(const Value& x);

/// As for tensors: a float is truncated and saturates, and an integer wraps.
Value astype(const Value& x, DType dtype);
/// The same bits as another integer or real dtype of their size.
Value bitcast(const Value& x, DType dtype);

inline Value operator+(const Value& a, const Value& b) { return detail::call("add", {a, b}); }
inline Value operator-(const Value& a, const Value& b) { return detail::call("subtract", {a, b}); }
inline Value operator*(const Value& a, const Value& b) { return detail::call("multiply", {a, b}); }
/// As on the host, these two truncate integers. `divide`, `floor_divide` and `remainder` are NumPy's.
inline Value operator/(const Value& a, const Value& b) { return detail::call("quotient", {a, b}); }
inline Value operator%(const Value& a, const Value& b) { return detail::call("fmod", {a, b}); }
inline Value operator&(const Value& a, const Value& b) { return detail::call("bitwise_and", {a, b}); }
inline Value operator|(const Value& a, const Value& b) { return detail::call("bitwise_or", {a, b}); }
inline Value operator^(const Value& a, const Value& b) { return detail::call("bitwise_xor", {a, b}); }
inline Value operator<<(const Value& a, const Value& b) { return detail::call("bitwise_left_shift", {a, b}); }
inline Value operator>>(const Value& a, const Value& b) { return detail::call("bitwise_right_shift", {a, b}); }
inline Value operator==(const Value& a, const Value& b) { return detail::call("equal", {a, b}); }
inline Value operator!=(const Value& a, const Value& b) { return detail::call("not_equal", {a, b}); }
inline Value operator<(const Value& a, const Value& b) { return detail::call("less", {a, b}); }
inline Value operator<=(const Value& a, const Value& b) { return detail::call("less_equal", {a, b}); }
inline Value operator>(const Value& a, const Value& b) { return b < a; }
inline Value operator>=(const Value& a, const Value& b) { return b <= a; }
inline Value operator-(const Value& x) { return detail::call("negative", {x}); }
inline Value operator~(const Value& x) { return detail::call("bitwise_invert", {x}); }
inline Value operator!(const Value& x) { return ~astype(x, bool_); }

class Reference;

/// A variable, or an array element in the expression that indexes it.
namespace detail {
template <class T>
concept Assignable = std::same_as<T, Var&> || std::same_as<T, Reference>;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENURE_ASSIGNMENT(op)                             \
  template <detail::Assignable T>                         \
  void operator op##=(T&& target, const Value& operand) { \
    const Value old = static_cast<T&&>(target);           \
    static_cast<T&&>(target) = old op operand;            \
  }
// NOLINTEND(bugprone-macro-parentheses)
TENURE_ASSIGNMENT(+)
TENURE_ASSIGNMENT(-)
TENURE_ASSIGNMENT(*)
TENURE_ASSIGNMENT(/)
TENURE_ASSIGNMENT(%)
TENURE_ASSIGNMENT(&)
TENURE_ASSIGNMENT(|)
TENURE_ASSIGNMENT(^)
TENURE_ASSIGNMENT(<<)
TENURE_ASSIGNMENT(>>)
#undef TENURE_ASSIGNMENT

}  // namespace tenure::lang
#pragma GCC visibility pop
