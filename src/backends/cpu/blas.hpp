#pragma once

#include "runtime/backend.hpp"

namespace tenure::cpu {

/// Multiplies with OpenBLAS, which is loaded at the first call. The tiles depend on the shape alone and each is one
/// single-threaded call, so the bits do not depend on the number of threads.
void blas_matmul(const runtime::MatmulCall& call);

}  // namespace tenure::cpu
