#pragma once

#include "tenure/lang/value.hpp"
#include "tenure/shape.hpp"

#pragma GCC visibility push(default)
namespace tenure::lang {

/// One integer for each axis of an array. A negative one is out of range.
using Indices = std::vector<Value>;

/// An array that can be read. As a kernel's parameter it is a tensor argument.
class Input {
 public:
  DType dtype() const;
  int ndim() const;
  /// A negative axis counts from the end.
  Value shape(int axis) const;
  /// In elements.
  Value stride(int axis) const;
  Value size() const;

  template <class... Index>
  Value operator()(Index&&... indices) const {
    return load({Value(std::forward<Index>(indices))...});
  }
  /// With several lanes, a vector of the elements from there on along the last axis.
  Value load(const Indices& indices, int lanes = 1) const;
  /// The element, or `otherwise` if there is none at these indices. That is no error.
  Value get(const Indices& indices, const Value& otherwise) const;

 protected:
  Input(std::uint64_t trace, std::size_t id) : trace_(trace), id_(id) {}

 private:
  friend struct detail::Access;

  std::uint64_t trace_;
  std::size_t id_;
};

/// An array that can be written too. Copies are the same array.
class Array : public Input {
 public:
  template <class... Index>
  Reference operator()(Index&&... indices) const;
  /// A vector goes to the elements from there on along the last axis. The value is converted as for a `Var`.
  void store(const Indices& indices, const Value& value) const;

 protected:
  using Input::Input;
  explicit Array(const Input& array) : Input(array) {}
  friend struct detail::Access;
};

/// As a kernel's parameter: a new tensor that the call gives. It starts with the elements of the argument.
class Output : public Array {
 protected:
  using Array::Array;
  friend struct detail::Access;
};

/// An element of an Array. It can only be read or written in the expression that indexes the array: to keep it, use
/// `Value`, not `auto`.
class Reference : public detail::NotKnownToHost {
 public:
  Reference(const Array& array, Indices indices) : array_(array), indices_(std::move(indices)) {}
  Reference(const Reference&) = delete;
  ~Reference() = default;

  operator Value() && { return array_.load(indices_); }
  void operator=(const Value& value) && { array_.store(indices_, value); }
  // NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape): it copies an element.
  void operator=(Reference&& other) && { array_.store(indices_, other.array_.load(other.indices_)); }

 private:
  Array array_;
  Indices indices_;
};

template <class... Index>
Reference Array::operator()(Index&&... indices) const {
  return {*this, {Value(std::forward<Index>(indices))...}};
}

/// A new array in the group's shared memory. Its initial contents are unspecified.
Array shared(const Shape& shape, DType dtype);
/// A new array that is private to each item.
Array local(const Shape& shape, DType dtype, const Value& fill = 0);

// Atomics, on an element of 32 or 64 bits in an Output or a shared array. Each gives the element's old value. Their
// order differs from run to run, and they order no other access.
Value atomic_add(const Array& array, const Indices& indices, const Value& value);
Value atomic_min(const Array& array, const Indices& indices, const Value& value);
Value atomic_max(const Array& array, const Indices& indices, const Value& value);
Value atomic_and(const Array& array, const Indices& indices, const Value& value);
Value atomic_or(const Array& array, const Indices& indices, const Value& value);
Value atomic_xor(const Array& array, const Indices& indices, const Value& value);
Value atomic_exchange(const Array& array, const Indices& indices, const Value& value);
/// Stores `value` if the element has the bits of `expected`.
Value atomic_compare_exchange(const Array& array, const Indices& indices, const Value& expected, const Value& value);

}  // namespace tenure::lang
#pragma GCC visibility pop
