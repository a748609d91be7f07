#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "call.hpp"
#include "tenure/program.hpp"

namespace tenure::nushell {

/// What `eval` offers a program by name: its INPUTS, and what is piped in. Nothing is uploaded unless the program uses
/// it, so a table may have columns of text.
class ProgramInputs {
 public:
  explicit ProgramInputs(const Call& call);

  std::vector<std::string> names() const;
  /// For a mistake in the program. Empty unless a column has a name that no program can spell.
  const std::string& hint() const { return hint_; }

  struct Bound {
    Program::Inputs tensors;
    ProgramOptions options;
  };
  Bound bind(const Program& program) const;

 private:
  /// A tensor, a number, a list or a table; or one column of a tensor or a table.
  struct Offer {
    Value value;
    std::optional<std::string> column = std::nullopt;
  };

  void offer_piped();
  Device device() const;
  void check_x_is_not_ambiguous(const Program& program) const;
  DType dtype_for(const Offer& offer, const Device& device) const;

  const Call& call_;
  std::map<std::string, Offer> offers_;
  std::string hint_;
};

}  // namespace tenure::nushell
