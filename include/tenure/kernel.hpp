#pragma once

#include <array>
#include <tuple>

#include "tenure/creation.hpp"
#include "tenure/lang/array.hpp"
#include "tenure/lang/associative.hpp"
#include "tenure/lang/control.hpp"
#include "tenure/lang/group.hpp"
#include "tenure/lang/math.hpp"
#include "tenure/lang/matrix.hpp"
#include "tenure/lang/random.hpp"
#include "tenure/lang/traced_kernel.hpp"

// Kernels of your own, written once for every device. See docs/kernels.md.

#pragma GCC visibility push(default)
namespace tenure {

namespace lang {

/// For an Output of which the kernel writes every element: a tensor that nothing fills first.
Tensor uninitialized(const Shape& shape, const CreateOptions& options = {});

namespace detail {

template <class T>
concept TensorParameter = std::same_as<T, Input> || std::same_as<T, Output>;
template <class T>
concept TracedParameter = TensorParameter<T> || std::same_as<T, Value>;

/// What a call passes for a parameter of this type.
template <class T>
using ArgumentFor =
    std::conditional_t<TensorParameter<T>, Tensor, std::conditional_t<std::same_as<T, Value>, Scalar, T>>;

}  // namespace detail
}  // namespace lang

/// A parameter that is a `lang::Input` or a `lang::Output` takes a tensor, and a `lang::Value` takes a number that can
/// change without a new compile. Any other is passed on as it is, and specialises the kernel. The body is traced at
/// each call, so what it captures may change.
template <class... Parameters>
class Kernel {
 public:
  static constexpr std::size_t output_count = (std::size_t{std::same_as<Parameters, lang::Output>} + ... + 0);
  static_assert(output_count > 0, "a kernel needs a parameter of the type lang::Output");

  Kernel(KernelOptions options, std::function<void(Parameters...)> body)
      : options_(std::move(options)), body_(std::move(body)) {}

  /// Records a launch, and gives a Tensor for the one Output, or an array of them. No argument changes.
  auto operator()(const Grid& grid, const lang::detail::ArgumentFor<Parameters>&... given) const {
    const Arguments arguments = collect(given...);
    const std::vector<Tensor> results = trace(grid, arguments, given...).launch(grid, arguments);
    if constexpr (output_count == 1) {
      return results[0];
    } else {
      return as_array(results, std::make_index_sequence<output_count>());
    }
  }

  /// What that call would compile: LLVM IR, CUDA C++, or for Vulkan a listing of what becomes SPIR-V.
  std::string source(const Grid& grid, const lang::detail::ArgumentFor<Parameters>&... given) const {
    return trace(grid, collect(given...), given...).source();
  }

  /// The same kernel without bounds checks.
  Kernel unchecked() const {
    Kernel copy = *this;
    copy.options_.checks = false;
    return copy;
  }

 private:
  using Arguments = std::vector<lang::detail::Argument>;

  static Arguments collect(const lang::detail::ArgumentFor<Parameters>&... given) {
    Arguments arguments;
    std::size_t position = 0;
    (add<Parameters>(arguments, position++, given), ...);
    return arguments;
  }

  template <class T>
  static void add(Arguments& arguments, std::size_t position, const lang::detail::ArgumentFor<T>& given) {
    if constexpr (lang::detail::TracedParameter<T>)
      arguments.push_back({given, std::same_as<T, lang::Output>, std::nullopt, position});
  }

  template <class T>
  static const T& pick(const lang::detail::Parameter*& next, const lang::detail::ArgumentFor<T>& given) {
    if constexpr (lang::detail::TracedParameter<T>) {
      return std::get<T>(*next++);
    } else {
      return given;
    }
  }

  lang::detail::TracedKernel trace(const Grid& grid, const Arguments& arguments,
                                   const lang::detail::ArgumentFor<Parameters>&... given) const {
    return {options_, grid, arguments, [&](const std::vector<lang::detail::Parameter>& traced) {
              const lang::detail::Parameter* next = traced.data();
              // Braces make the `pick` calls run from left to right.
              std::apply(body_, std::tuple<const Parameters&...>{pick<Parameters>(next, given)...});
            }};
  }

  template <std::size_t... Position>
  static std::array<Tensor, output_count> as_array(const std::vector<Tensor>& results,
                                                   std::index_sequence<Position...> /*all*/) {
    return {results[Position]...};
  }

  KernelOptions options_;
  std::function<void(Parameters...)> body_;
};

/// Makes a Kernel of a lambda or a function whose parameters have their types written out.
template <class Function>
auto kernel(KernelOptions options, Function body) {
  const auto make = [&]<class... Parameters>(std::function<void(Parameters...)> typed) {
    return Kernel<std::remove_cvref_t<Parameters>...>(std::move(options), std::move(typed));
  };
  return make(std::function(std::move(body)));
}

/// The candidate for which `job`, which calls kernels and gives a Tensor or several, is fastest. They are timed once
/// for each device and size class, and the winner is stored. A candidate that is too large for the device is passed
/// over.
template <class Candidate, class Job>
Candidate autotune(const std::vector<Candidate>& candidates, const Job& job) {
  return candidates[lang::detail::autotune(candidates.size(), [&](std::size_t position) {
    const auto results = job(candidates[position]);
    if constexpr (std::convertible_to<decltype(results), Tensor>) {
      return std::vector<Tensor>{results};
    } else {
      return std::vector<Tensor>(results.begin(), results.end());
    }
  })];
}

}  // namespace tenure
#pragma GCC visibility pop
