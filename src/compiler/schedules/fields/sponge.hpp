#pragma once

#include "compiler/schedules/batched.hpp"
#include "tenure/hashing.hpp"

// The composite that hashes each row of a matrix with Poseidon2. A row's state stays in one item's registers, or on the
// CPU in one lane.

namespace tenure::schedules {

/// The state starts as zeros. Each `rate` elements of the row overwrite its start, and it is then permuted. The result
/// is the first `kept` elements of the last state. So a row of at most `rate` elements gets one permutation.
struct SpongeShape {
  std::int64_t row_length = 1;
  std::int64_t rate = 1;
  std::int64_t kept = 1;
};

/// Its inputs are the matrix, and `round_constants` as one row. The other constants are compiled in.
class Sponge final : public BatchedComposite {
 public:
  Sponge(DType dtype, std::int64_t row_count, const SpongeShape& shape, Poseidon2Constants constants);

  /// Those of the full rounds, and then those of the partial ones.
  static std::vector<std::uint64_t> round_constants(const Poseidon2Constants& constants);

  std::string_view name() const override { return "poseidon2"; }
  std::string_view entries_name() const override { return "rows"; }
  void add_attributes(KeyBuilder& key) const override;
  bool fuses_input(std::size_t input) const override { return input == 0; }
  Grid grid(const ir::Target& target) const override;
  std::function<void(BatchFrames&)> body() const override;

  const DType dtype;
  const SpongeShape shape;
  const Poseidon2Constants constants;
};

}  // namespace tenure::schedules
