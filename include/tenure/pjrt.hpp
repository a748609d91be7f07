#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenure/tensor.hpp"

// XLA's plugins as devices, and StableHLO programs. See docs/pjrt.md and docs/stablehlo.md.

namespace tenure::runtime {
class ArrayProgram;
}

#pragma GCC visibility push(default)
namespace tenure::pjrt {

using NamedValue = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>>;
using NamedValues = std::map<std::string, NamedValue>;

/// Starts a client of the plugin with these options, and gives its devices. They are numbered after those of
/// TENURE_PJRT_PLUGIN and of earlier calls. The same plugin with the same options gives the same devices again.
std::vector<Device> load_plugin(const std::string& path, const NamedValues& options = {});

struct TensorType {
  DType dtype = float64;
  Shape shape = {};

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// A StableHLO program that is ready to run on one device. Copies are the same program, and threads may share it.
class Executable {
 public:
  /// `code` is a module as text or as bytecode, whose function `main` is the program.
  static Executable compile(std::string_view code, const Device& device = Device("pjrt"));
  /// Only the plugin that serialised it, in the same version, is sure to load it. It holds machine code, so it must
  /// come from someone you trust.
  static Executable deserialize(std::string_view bytes, const Device& device = Device("pjrt"));

  /// Evaluates the arguments, and queues the program on the current stream. No argument changes.
  std::vector<Tensor> operator()(const std::vector<Tensor>& arguments) const;

  const Device& device() const { return device_; }
  /// None if the plugin does not tell.
  const std::optional<std::vector<TensorType>>& parameters() const;
  /// A dynamic extent is given by its bound.
  const std::vector<TensorType>& outputs() const;
  /// The plugin's estimates, such as "flops" and "bytes accessed".
  NamedValues cost_analysis() const;
  std::string serialize() const;

 private:
  Executable(const Device& device, std::shared_ptr<const runtime::ArrayProgram> compiled)
      : device_(device), compiled_(std::move(compiled)) {}

  Device device_;
  std::shared_ptr<const runtime::ArrayProgram> compiled_;
};

/// The text of a module whose function computes `results` from `arguments`, on any device and with no plugin. Numbers,
/// and other tensors that were made from the host's data, become constants. It throws ValueError if the results need a
/// tensor that was computed already and is no argument.
std::string to_stablehlo(const std::vector<Tensor>& results, const std::vector<Tensor>& arguments);

}  // namespace tenure::pjrt
#pragma GCC visibility pop
