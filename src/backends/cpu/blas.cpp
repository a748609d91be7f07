#include "backends/cpu/blas.hpp"

#include <algorithm>

#include "backends/cpu/float_mode.hpp"
#include "base/shape.hpp"
#include "base/vendor_library.hpp"
#include "runtime/thread_pool.hpp"

namespace tenure::cpu {
namespace {

using runtime::host_pointer;
using runtime::MatmulCall;
using runtime::MatrixOperand;

template <class T>
using Gemm = void (*)(int layout, int transpose_a, int transpose_b, int m, int n, int k, T alpha, const T* a, int lda,
                      const T* b, int ldb, T beta, T* c, int ldc);

struct BlasApi {
  static constexpr int row_major = 101;
  static constexpr int as_is = 111;
  static constexpr int transposed = 112;

  VendorLibrary library{"OpenBLAS",
                        {"libopenblas.so.0", "libopenblas.so"},
                        "floating matmul on the CPU needs it: apt install libopenblas0-pthread"};
  void (*set_num_threads)(int) = library["openblas_set_num_threads"];
  Gemm<float> sgemm = library["cblas_sgemm"];
  Gemm<double> dgemm = library["cblas_dgemm"];
};

struct Tiling {
  std::int64_t rows;
  std::int64_t columns;
  /// Small matrices go several to a task.
  std::int64_t matrices;
};

/// Each tile packs its operands anew, so tiles are halved only until there are enough of them to share out.
Tiling choose_tiling(const MatmulCall& call) {
  constexpr std::int64_t enough_tiles = 16;
  constexpr std::int64_t min_side = 128;
  constexpr double min_task_products = 1 << 20;
  Tiling tile{call.m, call.n, 1};
  const auto products = [&] { return static_cast<double>(tile.rows * tile.columns) * static_cast<double>(call.k); };
  for (;;) {
    std::int64_t& side = tile.rows >= tile.columns ? tile.rows : tile.columns;
    const std::int64_t count = call.batch * ceil_div(call.m, tile.rows) * ceil_div(call.n, tile.columns);
    if (side < 2 * min_side || products() < min_task_products || (count >= enough_tiles && side <= 1024)) break;
    side = round_up(ceil_div(side, 2), 32);
  }
  tile.matrices = std::max<std::int64_t>(1, static_cast<std::int64_t>(min_task_products / 16 / products()));
  return tile;
}

template <class T>
const T* element(const MatrixOperand& matrix, std::int64_t batch, std::int64_t row, std::int64_t column) {
  if (matrix.transposed) std::swap(row, column);
  return host_pointer<T>(matrix.address) + batch * matrix.batch_stride + row * matrix.leading_stride + column;
}

int orientation(const MatrixOperand& matrix) { return matrix.transposed ? BlasApi::transposed : BlasApi::as_is; }

template <class T>
void multiply(Gemm<T> gemm, const MatmulCall& call) {
  const Tiling tile = choose_tiling(call);
  const std::int64_t across = ceil_div(call.n, tile.columns);
  const std::int64_t down = ceil_div(call.m, tile.rows);
  const std::int64_t tasks = ceil_div(call.batch, tile.matrices) * down * across;
  runtime::parallel_for(static_cast<std::size_t>(tasks), [&](std::size_t index) {
    const DefaultFloatMode mode;
    const auto task = static_cast<std::int64_t>(index);
    const std::int64_t column = task % across * tile.columns;
    const std::int64_t row = task / across % down * tile.rows;
    const std::int64_t first = task / across / down * tile.matrices;
    for (std::int64_t batch = first; batch < std::min(first + tile.matrices, call.batch); ++batch) {
      gemm(BlasApi::row_major, orientation(call.a), orientation(call.b),
           static_cast<int>(std::min(tile.rows, call.m - row)),
           static_cast<int>(std::min(tile.columns, call.n - column)), static_cast<int>(call.k), 1,
           element<T>(call.a, batch, row, 0), static_cast<int>(call.a.leading_stride),
           element<T>(call.b, batch, 0, column), static_cast<int>(call.b.leading_stride), 0,
           host_pointer<T>(call.result) + (batch * call.m + row) * call.n + column, static_cast<int>(call.n));
    }
  });
}

}  // namespace

void blas_matmul(const MatmulCall& call) {
  static const BlasApi blas;
  // At every call, because other code in the process may use the same library.
  blas.set_num_threads(1);
  if (call.dtype == float32) {
    multiply(blas.sgemm, call);
  } else {
    multiply(blas.dgemm, call);
  }
}

}  // namespace tenure::cpu
