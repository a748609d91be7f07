#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/dtype.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/stablehlo/platform.hpp"

// Takes a graph of whole-tensor operations, and returns the text of a StableHLO module that computes it.

namespace tenure::stablehlo {

/// The parameters and results of the module's function, as indices of nodes in the graph.
struct Signature {
  std::vector<std::size_t> parameters;
  std::vector<std::size_t> results;
  /// Buffer donation: for each parameter whose memory may be reused, the result that reuses it.
  std::map<std::size_t, std::size_t> donations = {};
};

/// A 64-bit value that is passed at run time: the bits of the Scalar node `scalar` if that is set, otherwise `number`.
struct Word {
  std::optional<std::size_t> scalar;
  Bits number = 0;
};

struct Module {
  std::string text;
  /// If there are any, the function has one more parameter: these, as a vector of `uint64`.
  std::vector<Word> words;
};

/// The text is the same for graphs that differ only in their scalars, and in the offsets of small slices.
Module emit_module(const ir::Graph& graph, const Signature& signature, Platform platform);

/// A self-contained module, with no run-time words. `constants` has the bytes of each Scalar, and of each Input that is
/// not a parameter.
std::string emit_closed_module(const ir::Graph& graph, const Signature& signature,
                               const std::map<std::size_t, std::string>& constants);

inline std::string bytes_of(Bits scalar) { return {reinterpret_cast<const char*>(&scalar), sizeof scalar}; }

/// A module that halves two `float32`s, for testing that a device works.
std::string halving_module();

}  // namespace tenure::stablehlo
