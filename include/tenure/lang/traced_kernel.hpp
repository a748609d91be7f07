#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tenure/lang/array.hpp"
#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// The groups of a launch and the items of each, along one to three axes.
struct Grid {
  Shape groups = {1};
  Shape items = {1};
};

/// These names appear in messages and traces alone.
struct KernelOptions {
  std::string name = {};
  /// One for each parameter, from the first on.
  std::vector<std::string> parameters = {};
  /// Without checks, an index that is out of range reads or damages other memory.
  bool checks = true;
};

// What `Kernel` and Python's kernels are built on. It is no part of the interface.
namespace lang::detail {

struct Argument {
  Operand value;
  bool is_output = false;
  /// The dtype of a number that is not weak.
  std::optional<DType> dtype = std::nullopt;
  /// The position among the kernel's parameters.
  std::size_t position = 0;
};

/// It stands for one Argument.
using Parameter = std::variant<Input, Output, Value>;

struct Traced;

class TracedKernel {
 public:
  TracedKernel(const KernelOptions& options, const Grid& grid, const std::vector<Argument>& arguments,
               const std::function<void(const std::vector<Parameter>&)>& body);

  /// A traced kernel can be reused for every call with the same signature as the call that it was traced for.
  static std::string signature(const KernelOptions& options, const Grid& grid, const std::vector<Argument>& arguments);

  std::vector<Tensor> launch(const Grid& grid, const std::vector<Argument>& arguments) const;
  std::string source() const;

 private:
  std::shared_ptr<const Traced> traced_;
};

/// The position of the fastest of so many candidates.
std::size_t autotune(std::size_t count, const std::function<std::vector<Tensor>(std::size_t)>& job);

}  // namespace lang::detail
}  // namespace tenure
#pragma GCC visibility pop
