#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/dtype.hpp"
#include "compiler/ir/graph.hpp"

namespace tenure::stablehlo {

/// What a graph's function takes and gives. The numbers are positions of nodes.
struct Signature {
  std::vector<std::size_t> parameters;
  std::vector<std::size_t> results;
  /// For each parameter whose memory may be taken over, the result that takes it.
  std::map<std::size_t, std::size_t> donations = {};
};

/// A Scalar node's bits, or else a number.
struct Word {
  std::optional<std::size_t> scalar;
  Bits number = 0;
};

struct Module {
  std::string text;
  /// If there are any, the function has one more parameter: these, as a vector of `uint64`.
  std::vector<Word> words;
};

/// On a CPU a branch is cheap, and XLA stores what a reduction reads: there, summing a mean's twins unasked took 15
/// times as long as the plain sum. On a GPU a branch waits for the host, and keeps the work before it from fusing.
enum class Branches : std::uint8_t { Costly, Cheap };

/// Its text is the same for graphs that differ only in their scalars, and in where small parts of a tensor start.
Module emit_module(const ir::Graph& graph, const Signature& signature, Branches branches);

/// A module with no words. `constants` has the bytes of each Scalar, and of each Input that is no parameter.
std::string emit_closed_module(const ir::Graph& graph, const Signature& signature,
                               const std::map<std::size_t, std::string>& constants);

inline std::string bytes_of(Bits scalar) { return {reinterpret_cast<const char*>(&scalar), sizeof scalar}; }

/// Halves two `float32`s: what a device is probed with.
std::string halving_module();

}  // namespace tenure::stablehlo
