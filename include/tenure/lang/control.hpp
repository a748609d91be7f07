#pragma once

#include <functional>
#include <iterator>

#include "tenure/lang/value.hpp"

#pragma GCC visibility push(default)
namespace tenure::lang {

namespace detail {

/// Each of the `begin_` functions gives a number for `end_block`.
std::int32_t begin_if(const Value& condition);
/// Directly after the end of an if.
std::int32_t begin_else();
std::int32_t begin_while(const std::function<Value()>& condition);
/// Returns the block's number and the loop counter.
std::pair<std::int32_t, Value> begin_range(const Value& start, const Value& stop, const Value& step);
void end_block(std::int32_t block);

}  // namespace detail

using Body = std::function<void()>;

void if_(const Value& condition, const Body& then, const Body& otherwise = {});
void while_(const std::function<Value()>& condition, const Body& body);

/// `for (Value i : range(n))` is a loop of the kernel, with Python's bounds and an `int64` counter. The host goes
/// through its body once. A plain host loop is unrolled.
class range {
 public:
  explicit range(const Value& stop) : range(0, stop) {}
  range(Value start, Value stop, Value step = 1)
      : start_(std::move(start)), stop_(std::move(stop)), step_(std::move(step)) {}

  class Iterator {
   public:
    explicit Iterator(std::pair<std::int32_t, Value> loop) : loop_(std::move(loop)) {}

    const Value& operator*() const { return loop_.second; }
    void operator++() {
      detail::end_block(loop_.first);
      has_ended_ = true;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return has_ended_; }

   private:
    std::pair<std::int32_t, Value> loop_;
    bool has_ended_ = false;
  };

  Iterator begin() const { return Iterator(detail::begin_range(start_, stop_, step_)); }
  static std::default_sentinel_t end() { return {}; }

 private:
  Value start_;
  Value stop_;
  Value step_;
};

/// The item leaves the innermost loop, skips to that loop's next iteration, or ends the kernel. These also work inside
/// a helper function.
void break_();
void continue_();
void return_();

}  // namespace tenure::lang
#pragma GCC visibility pop
