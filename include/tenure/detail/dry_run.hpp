#pragma once

#include <exception>
#include <functional>

#include "tenure/placement.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// Thrown through a job in a dry run, where it would read a value. It does not derive from Error.
class DryRunEnd : public std::exception {
 public:
  const char* what() const noexcept override { return "a dry run has no values to read"; }
};

namespace detail {

/// `choose_device` for a job that runs none of a user's code. Its reads give zeros, so the dry run covers all of it.
Placement choose_device_reading_zeros(const std::function<void(const Device&)>& job);

}  // namespace detail
}  // namespace tenure
#pragma GCC visibility pop
