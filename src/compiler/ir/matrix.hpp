#pragma once

#include <bit>
#include <cstdint>

#include "tenure/dtype.hpp"

// The meaning of the ops of `OpClass::Matrix`, and their attribute. Factors are `float16`, `bfloat16` or `int8`, packed
// into `uint32` words with the first element lowest; sums are `float32` or `int32`. A *line* is a row of the left
// factor or a column of the right one, and runs along the depth.
//
// A *fragment* is 16 lines of 8 words, or 16 x 16 sums, spread over a subgroup of 32 items, all of which must take
// part. With `g = item / 4` and `t = item % 4`, an item holds:
//
//   left factor    4 words: (line g, word t), (g + 8, t), (g, t + 4), (g + 8, t + 4)
//   right factor   4 words: (line g, word t), (g, t + 4), (g + 8, t), (g + 8, t + 4)
//   sums           8: (row g, columns 2t and 2t + 1), (g + 8, the same), and then those four of the next 8 columns
//
// `float64` has fragments too, of 16 lines and 4 steps, in which an item holds (line g, step t) and (g + 8, t). Its
// sums have the bits of a chain of fused multiply-adds.
//
// - LoadFragment reads a factor's fragment from a shared array, given its first index, which is aligned to 16 bytes.
// - MultiplyFragments gives `sums + left * right`.
// - StartProduct starts `sums + left * right` for 4 subgroups, with 64 rows and a depth of 64. Subgroup `s` has the
//   sums of rows 16s to 16s + 15, as fragments side by side. Both factors are in the first shared array, in *blocks* of
//   64 x 64 elements that start on multiples of 256 words. A block is 64 runs of 32 words, and in run `r` the four
//   words at `4c` are moved to `4 * (c ^ r % 8)`. The left factor may be four fragments in place of an index.
// - FinishProduct waits for that, and gives the sums.
// - StartCopy starts to copy four aligned words from device memory to a shared array; zeros if the mask is false.
// - CommitCopies ends a batch of the item's copies.
// - AwaitCopies waits until at most `count` of the item's batches are unfinished.

namespace tenure::ir {

inline constexpr int fragment_side = 16;
inline constexpr int fragment_words = 8;
inline constexpr int fragment_items = 32;
/// The side of a block of Op::StartProduct.
inline constexpr int product_side = 64;

constexpr DType sum_dtype_of(DType factor) { return factor == int8 ? int32 : factor == float64 ? float64 : float32; }

struct MatrixAttribute {
  static MatrixAttribute of(std::uint64_t bits) { return std::bit_cast<MatrixAttribute>(bits); }
  std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }

  /// The shared array, and for a copy the memory that it reads.
  std::uint16_t memory = 0;
  std::uint16_t source = 0;
  /// For LoadFragment: the distance in the array from one run to the next, in units of 16 bytes. For AwaitCopies: the
  /// batches that may be pending.
  std::uint8_t count = 0;
  DType factor = float16;
  /// Of LoadFragment: whether it reads a right factor.
  bool is_right = false;
  /// Bit 0 for the left factor and bit 1 for the right one: whether its runs in the array lie across its lines, and not
  /// along them. Only for 16-bit floats.
  std::uint8_t transposed = 0;
};

}  // namespace tenure::ir
