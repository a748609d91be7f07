#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace tenure {

inline constexpr int max_rank = 32;

/// A list of 64-bit integers with one entry an axis. Short lists allocate nothing.
class Shape {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  Shape() = default;
  Shape(std::initializer_list<std::int64_t> values) : Shape(std::span(values.begin(), values.size())) {}
  Shape(const std::vector<std::int64_t>& values) : Shape(std::span(values)) {}
  explicit Shape(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }
  /// `count` copies of `value`.
  static Shape filled(std::size_t count, std::int64_t value) {
    Shape shape;
    for (std::size_t axis = 0; axis < count; ++axis) shape.push_back(value);
    return shape;
  }

  Shape(const Shape& other) : inline_(other.inline_), size_(other.size_) {
    if (other.spilled_) copy_spilled(other);
  }
  Shape(Shape&& other) noexcept
      : inline_(other.inline_), size_(std::exchange(other.size_, 0)), spilled_(std::move(other.spilled_)) {}
  Shape& operator=(const Shape& other) { return *this = Shape(other); }
  Shape& operator=(Shape&& other) noexcept {
    inline_ = other.inline_;
    size_ = std::exchange(other.size_, 0);
    spilled_ = std::move(other.spilled_);
    return *this;
  }
  ~Shape() = default;

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  iterator begin() { return spilled_ ? spilled_->data() : inline_.data(); }
  const_iterator begin() const { return spilled_ ? spilled_->data() : inline_.data(); }
  iterator end() { return begin() + size(); }
  const_iterator end() const { return begin() + size(); }
  std::int64_t& operator[](std::size_t axis) { return begin()[axis]; }
  std::int64_t operator[](std::size_t axis) const { return begin()[axis]; }
  std::int64_t back() const { return end()[-1]; }
  void push_back(std::int64_t value) {
    if (size_ >= inline_capacity) return push_spilled(value);
    inline_[size_++] = value;
  }

  bool operator==(const Shape& other) const {
    if (size_ != other.size_) return false;
    for (std::size_t axis = 0; axis < size_; ++axis) {
      if ((*this)[axis] != other[axis]) return false;
    }
    return true;
  }

 private:
  static constexpr std::size_t inline_capacity = 5;

  void copy_spilled(const Shape& other);
  void push_spilled(std::int64_t value);

  std::array<std::int64_t, inline_capacity> inline_{};
  std::size_t size_ = 0;
  /// All the entries, once there are more than `inline_capacity`.
  std::unique_ptr<std::vector<std::int64_t>> spilled_;
};

/// The shape as Python writes a tuple: "(3, 4)", "(3,)" or "()".
std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// One axis, a list of axes, or by default all of them. Negative axes count from the end. `{}` is the
/// default; an empty `std::vector` is no axis.
class Axes {
 public:
  Axes() = default;
  Axes(std::int64_t axis) : list_{axis}, all_(false) {}
  /// A flag in the place of the axis is a mistake.
  template <std::same_as<bool> Flag>
  Axes(Flag) = delete;
  Axes(std::initializer_list<std::int64_t> axes) : list_(axes), all_(false) {}
  Axes(const std::vector<std::int64_t>& axes) : list_(axes), all_(false) {}

  bool is_all() const { return all_; }
  const Shape& list() const { return list_; }

 private:
  Shape list_;
  bool all_ = true;
};

}  // namespace tenure
#pragma GCC visibility pop
