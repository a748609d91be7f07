#pragma once

#include "library/linalg/problems.hpp"

// Problems for tall matrices, reduced to problems for smaller ones.

namespace tenure::linalg {

/// R, and Q if it is wanted, from the factors of blocks of `length` rows, and then of their stacked Rs.
Tensors qr_of_blocks(const Tensor& a, std::int64_t length, bool wants_q);

/// The results of `Problem::Kind::Svd`, from the decomposition of R.
Tensors svd_by_qr(const Tensor& a, std::int64_t width);

/// For one streamed matrix. Nothing unless the problem can do without the whole matrix in memory.
std::optional<Tensors> by_blocks_of_rows(const Problem& problem, const Tensor& a);

}  // namespace tenure::linalg
