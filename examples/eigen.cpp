// Shares memory with Eigen, in both directions and with no copy.

#include <Eigen/Core>
#include <iostream>
#include <tenure/tenure.hpp>

namespace tn = tenure;

using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
using MatrixView = Eigen::Map<const Eigen::MatrixXf, Eigen::Unaligned, Strides>;

/// A tensor on "cpu" that reads the memory of a matrix, or of a block or a transpose of one. The matrix must outlive
/// it.
template <class Matrix>
tn::Tensor as_tensor(const Matrix& matrix) {
  return tn::from_pointer(matrix.data(), {matrix.rows(), matrix.cols()},
                          {.strides = {matrix.rowStride(), matrix.colStride()}});
}

/// A matrix that reads the memory of a tensor on "cpu". The tensor must outlive it.
MatrixView as_matrix(const tn::TensorOf<float>& x) {
  const float* data = x.data();  // This evaluates the tensor, so ask for the strides afterwards.
  const tn::Shape strides = tn::buffer_info(x).strides;
  return {data, x.shape()[0], x.shape()[1], Strides(strides[1], strides[0])};
}

int main() {
  try {
    const Eigen::MatrixXf samples = Eigen::MatrixXf::Random(8, 1000);
    const auto later = samples.transpose().bottomRows(600);

    const tn::Tensor x = as_tensor(later);
    const tn::TensorOf<float> centred(x - x.mean(0));

    const float error = (as_matrix(centred) - (later.rowwise() - later.colwise().mean())).cwiseAbs().maxCoeff();
    const bool is_right = error < 1e-5F && tn::data_pointer(x) == later.data();
    std::cout << (is_right ? "right" : "WRONG") << ", with an error of " << error << '\n';
    return is_right ? 0 : 1;
  } catch (const tn::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
