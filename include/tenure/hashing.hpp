#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tenure/tensor.hpp"

// Poseidon2 over the prime fields, and the Merkle trees that it makes. See docs/proofs.md.

#pragma GCC visibility push(default)
namespace tenure {

/// One instance of the permutation. All numbers are below the modulus. The width is that of `diagonal`.
struct Poseidon2Constants {
  /// A row for each full round. Half of them come before the partial rounds.
  std::vector<std::vector<std::uint64_t>> external;
  /// One for each partial round.
  std::vector<std::uint64_t> internal;
  /// A partial round ends by replacing each element with the sum of all, plus itself times this.
  std::vector<std::uint64_t> diagonal;
  /// The 4 × 4 matrix that a full round's linear layer is made of.
  std::vector<std::vector<std::uint64_t>> matrix;
  /// The S-box raises to this power.
  std::int64_t degree = 0;
};

/// Plonky3's default instance: of width 16 or 24 for a 31-bit field, and of width 8 or 12 for `goldilocks`.
Poseidon2Constants poseidon2_constants(DType dtype, std::int64_t width);

struct Poseidon2Options {
  /// By default those of `poseidon2_constants`.
  std::optional<Poseidon2Constants> constants = std::nullopt;
};

/// Permutes each state along the last axis.
Tensor poseidon2(const Tensor& state, const Poseidon2Options& options = {});

/// A digest has 32 bytes: 8 elements of a 31-bit field, or 4 of `goldilocks`.
struct MerkleOptions {
  /// The permutation whose truncation makes one digest of two. By default it has the width of two digests.
  std::optional<Poseidon2Constants> compression = std::nullopt;
  /// The permutation whose sponge hashes a row, by default the same. Its capacity is one digest.
  std::optional<Poseidon2Constants> sponge = std::nullopt;
};

struct MerkleOpening {
  Tensor row;
  /// The digest beside each node on the way from the row to the root.
  Tensor path;
};

struct MerkleTree {
  /// `merkle_open` of this tree.
  MerkleOpening open(const Operand& index) const;
  /// `merkle_verify` against this tree.
  Tensor verify(const Operand& index, const Tensor& row, const Tensor& path) const;

  Tensor root;
  Tensor rows;
  /// All levels from the rows' digests to the root. Below the root, a level of odd length is padded with zeros.
  Tensor digests;
  MerkleOptions options;
};

/// Commits to the rows along the first axis. An extension's elements are hashed as their coefficients.
MerkleTree merkle_tree(const Tensor& rows, const MerkleOptions& options = {});

/// The index is an integer, or a tensor of integers, whose shape then comes first in the results.
MerkleOpening merkle_open(const MerkleTree& tree, const Operand& index);

/// For each index, whether its row and path lead to the root of a tree over rows of that shape and dtype. An index
/// outside the tree gives false. Throws if a row or a path has another shape or dtype than such a tree gives.
Tensor merkle_verify(const Tensor& root, const Shape& shape, DType dtype, const Operand& index, const Tensor& row,
                     const Tensor& path, const MerkleOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
