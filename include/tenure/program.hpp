#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenure/error.hpp"
#include "tenure/io.hpp"
#include "tenure/tensor.hpp"

namespace tenure::program {
struct Code;
}

#pragma GCC visibility push(default)
namespace tenure {

/// A mistake at one place in a program's text. `what()` is the cause, then that line with carets under the place.
class ProgramError : public Error {
 public:
  ProgramError(const std::string& message, std::size_t offset_bytes, std::size_t size_bytes)
      : Error(message), offset_bytes_(offset_bytes), size_bytes_(size_bytes) {}

  std::size_t offset_bytes() const { return offset_bytes_; }
  std::size_t size_bytes() const { return size_bytes_; }

 private:
  std::size_t offset_bytes_;
  std::size_t size_bytes_;
};

/// What a program gives: `x + 1` a tensor, `x.ndim` a number, `x.dtype` its name, and `x.shape` a tuple of values.
struct ProgramValue {
  using Dict = std::vector<std::pair<std::string, ProgramValue>>;

  // A Scalar comes first because it has no default constructor. With one, Clang cannot complete the pairs of a Dict.

  /// Later versions may add alternatives.
  std::variant<Scalar, Tensor, std::string, std::vector<ProgramValue>, Dict> content;

  /// The tensors in it, to pass to `eval` or `explain`.
  std::vector<Tensor> tensors() const;
};

/// A dict, and a tuple that holds tensors, have one entry below the other. Anything else is as Python prints it.
std::string to_string(const ProgramValue& value);

struct ProgramOptions {
  /// Where the tensors that the program creates go; by default to the default device.
  std::optional<Device> device = std::nullopt;
  /// The inputs that are plain numbers. They are weak, as the numbers in the text are.
  std::map<std::string, Scalar> numbers = {};
};

/// NumPy-like source text: assignments, then one expression. docs/program.md describes the language and its limits.
class Program {
 public:
  using Inputs = std::map<std::string, Tensor>;

  /// Checks the syntax and every name, function and keyword, and starts no device. Throws ProgramError, or ValueError
  /// for a text over the limit or an input name that is repeated or not a name.
  explicit Program(std::string_view text, const std::vector<std::string>& input_names = {});

  /// Whether the program reads this input. One that it does not read may be left out of `Inputs`.
  bool uses(std::string_view input_name) const;
  /// Whether the last expression is a dict.
  bool gives_dict() const;

  /// Records the program's operations, which stay lazy. A bad shape, dtype or index is a ProgramError.
  ProgramValue run(Inputs inputs, const ProgramOptions& options = {}) const;
  /// The same, for a result that must be one tensor. A number or a list of numbers becomes one.
  Tensor run_to_tensor(Inputs inputs, const ProgramOptions& options = {}) const;
  /// The same, for a dict of such results.
  NamedTensors run_to_tensors(Inputs inputs, const ProgramOptions& options = {}) const;

 private:
  std::string text_;
  std::shared_ptr<const program::Code> code_;
};

}  // namespace tenure
#pragma GCC visibility pop
