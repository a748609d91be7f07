#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/pjrt/abi.hpp"
#include "runtime/threads/exit_gate.hpp"
#include "tenure/pjrt.hpp"

// Takes the path of a PJRT plugin, loads it, and calls its functions, turning their errors into Failures.

namespace tenure::pjrt {

struct Failure {
  abi::Code code = {};
  std::string message;

  /// Throws MemoryError if that is what the code says, and else DeviceError.
  [[noreturn]] void raise(std::string_view what) const;
  /// The code's name, and the message.
  std::string text() const;
};

/// A library with the PJRT C API. It stays loaded.
class Plugin {
 public:
  /// Loads and initialises each library once.
  static const Plugin& at(const std::string& path);

  const std::string& path() const { return path_; }
  /// A string that distinguishes one build of the plugin from another.
  const std::string& identity() const { return identity_; }
  std::string version() const;

  /// Calls a function, and writes its results into `fields`. A function that the plugin is too old to have fails as
  /// unimplemented.
  template <class Function>
  std::optional<Failure> attempt(Function& fields) const {
    abi::Padded<Function> padded{.fields = fields};
    std::optional<Failure> failure = invoke(Function::slot, &padded);
    fields = padded.fields;
    return failure;
  }

  /// The same, but it returns the results, and throws on failure.
  template <class Function>
  Function call(Function fields) const {
    if (const std::optional<Failure> failure = attempt(fields)) failure->raise(Function::title);
    return fields;
  }

  /// The same, but it returns nothing on failure. For optional queries, and for calls whose failure cannot be handled.
  template <class Function>
  std::optional<Function> ask(Function fields) const {
    return attempt(fields) ? std::nullopt : std::optional(fields);
  }

  /// Converts the error to a Failure and destroys it. Null means success.
  std::optional<Failure> take(abi::Error* error) const;

 private:
  explicit Plugin(const std::string& path);

  /// Null if the plugin has none there.
  void* function(std::size_t slot) const;
  std::optional<Failure> invoke(std::size_t slot, void* arguments) const;

  std::string path_;
  std::string identity_;
  const abi::Api* api_ = nullptr;
};

inline std::string to_string(const abi::Text& text) { return {text.data, text.data + text.size}; }
inline abi::Text to_text(std::string_view text) { return {text.data(), text.size()}; }
inline Shape to_shape(const abi::List<std::int64_t>& list) { return Shape(std::span(list.data, list.size)); }

/// The result points into `values`.
std::vector<abi::NamedValue> to_abi(const NamedValues& values);
NamedValues from_abi(const abi::NamedValue* values, std::size_t count);

int element_type(DType dtype);
/// Throws TypeError for one that Tenure lacks.
DType dtype_of_element(int type);

}  // namespace tenure::pjrt
