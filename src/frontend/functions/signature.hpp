#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/functions/value.hpp"

namespace tenure::functions {

/// A function's parameters, from Python's notation with three additions for NumPy's habits:
///
/// - `correction|ddof=0.0` has a second name.
/// - In "x, /, *, axis=None; keepdims=False", what comes before the `;` may be given by position too.
/// - `shape...` gathers several positional arguments into a tuple, so `x.reshape(2, 3)` is `x.reshape((2, 3))`.
///
/// Every parameter may be given by its name.
class Signature {
 public:
  static constexpr std::size_t max_parameters = 8;

  /// What the last positional parameter does with the arguments from its position on.
  enum class Gathering : std::uint8_t { Never, IfSeveral, Always };

  struct Parameter {
    std::vector<std::string_view> names;
    std::optional<Value> fallback;
    /// With its `=`, or empty.
    std::string_view fallback_text;

    bool is_none_by_default() const { return fallback && fallback->is<None>(); }
  };

  explicit Signature(const char* text);

  /// How many parameters such a text has.
  static constexpr std::size_t count_parameters(std::string_view text) {
    std::size_t count = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const bool starts_entry = at == 0 || text[at - 1] == ' ';
      const bool is_marker = text[at] == '/' || text.substr(at, 2) == "*,";
      if (starts_entry && !is_marker) ++count;
    }
    return count;
  }

  const std::vector<Parameter>& parameters() const { return parameters_; }
  std::size_t positional_count() const { return positional_count_; }
  Gathering gathering() const { return gathering_; }
  /// In Python's own notation: as the standard has it, and with all that may be given by position. `annotations` are
  /// none, or the type of each parameter.
  std::string standard_text(std::span<const std::string> annotations = {}) const;
  std::string numpy_text(std::span<const std::string> annotations = {}) const;

  /// The position of the parameter that has this name.
  std::optional<std::size_t> find(std::string_view name) const;
  /// The same, but an unknown name is a TypeError.
  std::size_t position_of(std::string_view function, std::string_view keyword) const;

 private:
  void add_parameter(std::string_view entry);
  std::string text(std::size_t keywords_start, bool has_star_parameter, std::span<const std::string> annotations) const;

  std::vector<Parameter> parameters_;
  /// Where the `/` and the `*` are.
  std::size_t positional_only_count_ = 0;
  std::size_t standard_positional_count_ = 0;
  std::size_t positional_count_ = 0;
  Gathering gathering_ = Gathering::Never;
};

/// The parts of `text` between separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

}  // namespace tenure::functions
