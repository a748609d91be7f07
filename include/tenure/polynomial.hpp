#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "tenure/tensor.hpp"

// A polynomial is the vector of its coefficients, from the highest power down.

#pragma GCC visibility push(default)
namespace tenure {

Tensor polyval(const Tensor& p, const Tensor& x);
Tensor polyadd(const Tensor& a, const Tensor& b);
Tensor polysub(const Tensor& a, const Tensor& b);
/// It waits, to drop the operands' leading zeros.
Tensor polymul(const Tensor& a, const Tensor& b);
/// The quotient and the remainder. It waits, to drop the remainder's leading zeros.
std::pair<Tensor, Tensor> polydiv(const Tensor& u, const Tensor& v);
/// The derivative, or the antiderivative that is 0 at 0, `m` times over.
Tensor polyder(const Tensor& p, std::int64_t m = 1);
Tensor polyint(const Tensor& p, std::int64_t m = 1);
/// The monic polynomial with these roots. It is real if they come in conjugate pairs, which the call waits to learn.
Tensor poly(const Tensor& roots);

struct VanderOptions {
  /// The number of columns. By default the result is square.
  std::optional<std::int64_t> n = std::nullopt;
  bool increasing = false;
};

/// A row of powers for each element of a vector.
Tensor vander(const Tensor& x, const VanderOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
