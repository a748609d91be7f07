#include "tenure/linalg.hpp"

#include "frontend/functions/records.hpp"
#include "frontend/functions/row.hpp"

namespace tenure::functions {

template <>
struct Parameter<linalg::Order> : Annotated<"float | str"> {
  static linalg::Order read(const Argument& argument) {
    const auto* word = argument.value.get<std::string>();
    return word != nullptr ? linalg::Order(word->c_str()) : linalg::Order(Parameter<double>::read(argument));
  }
};

/// A result whose members are tensors with these names.
template <Text Name, Text... Fields>
struct TensorRecord {
  static constexpr std::string_view annotation = Name.characters;
  static const Record& record() {
    static const Record& type = *new Record{annotation, {Fields.characters...}};
    return type;
  }
  template <class T>
  static Value write(T result) {
    return std::apply([](const auto&... members) { return named_tuple(record(), members...); },
                      deduction::tied_members<sizeof...(Fields)>(result));
  }
};

// clang-format off
template <> struct Result<linalg::EigResult> : TensorRecord<"EigResult", "eigenvalues", "eigenvectors"> {};
template <> struct Result<linalg::EighResult> : TensorRecord<"EighResult", "eigenvalues", "eigenvectors"> {};
template <> struct Result<linalg::LstsqResult> : TensorRecord<"LstsqResult", "x", "residuals", "rank", "s"> {};
template <> struct Result<linalg::LuResult> : TensorRecord<"LUResult", "lu", "piv"> {};
template <> struct Result<linalg::QrResult> : TensorRecord<"QRResult", "Q", "R"> {};
template <> struct Result<linalg::SlogdetResult> : TensorRecord<"SlogdetResult", "sign", "logabsdet"> {};
template <> struct Result<linalg::SvdResult> : TensorRecord<"SVDResult", "U", "S", "Vh"> {};
// clang-format on

namespace {

using Transposition = Given<"int | str">;

/// SciPy's 'N', 'T' and 'C' are 0, 1 and 2.
std::int64_t to_trans(const Transposition& given) {
  const auto* letter = given.value.get<std::string>();
  if (letter == nullptr) return to_integer(given.value, given.name);
  if (*letter != "N" && *letter != "T" && *letter != "C")
    fail<ValueError>("{} must be 'N', 'T' or 'C', not '{}'", given.name.text(), *letter);
  return *letter == "N" ? 0 : *letter == "T" ? 1 : 2;
}

Tensor python_solve_triangular(const Tensor& a, const Tensor& b, const Transposition& trans, bool lower,
                               bool unit_diagonal) {
  return linalg::solve_triangular(a, b, {to_trans(trans), lower, unit_diagonal});
}

Tensor python_lu_solve(const Given<"tuple[_ArrayLike, _ArrayLike]">& factors, const Tensor& b,
                       const Transposition& trans) {
  const auto* pair = factors.value.get<Sequence>();
  if (pair == nullptr || pair->items().size() != 2)
    reject(factors.value, factors.name, "the pair that lu_factor gives");
  const std::vector<Tensor> both = factors.tensors();
  return linalg::lu_solve({both[0], both[1]}, b, {to_trans(trans)});
}

Made<"Any"> python_qr(const Tensor& x, const linalg::QrOptions& options) {
  const linalg::QrResult factors = linalg::qr(x, options);
  if (options.mode == "r") return {tensor_to_value(factors.R)};
  return {options.mode == "raw" ? tensors_to_value({factors.Q, factors.R}) : Result<linalg::QrResult>::write(factors)};
}

Made<"Any"> python_svd(const Tensor& x, bool full_matrices, bool compute_uv, bool hermitian) {
  if (!compute_uv) return {tensor_to_value(linalg::svdvals(x, {hermitian}))};
  return {Result<linalg::SvdResult>::write(linalg::svd(x, {full_matrices, hermitian}))};
}

None python_check(const Tensor& x) {
  linalg::check(x);
  return {};
}

/// For a row that only sometimes gives this record.
template <class T>
Entry giving(Entry entry) {
  entry.record = &Result<T>::record();
  return entry;
}

/// The function of that name among the products or the views, within `linalg` too.
Entry also_in_linalg(std::string_view name, const Entries& family) {
  Entry entry = *std::ranges::find(family, name.substr(name.find('.') + 1), &Entry::name);
  entry.names = name;
  return entry;
}

}  // namespace

Entries linalg_entries() {
  const Entries products = product_entries();
  return {
      row("linalg.solve", linalg::solve, "a, b",
          "The x with a @ x == b. A b of one axis is a vector, and any other holds matrices."),
      row("linalg.inv", linalg::inv, "x|a", "The inverse."),
      row("linalg.solve_triangular", python_solve_triangular, "a, b, trans=0, lower=False, unit_diagonal=False",
          "solve for one triangle of a, or with trans 1 or 2 for its transpose or conjugate transpose."),
      row("linalg.lu_factor", linalg::lu_factor, "x|a", "The packed factors lu, and the pivots piv, as SciPy's."),
      row("linalg.lu_solve", python_lu_solve, "lu_and_piv, b, trans=0", "solve with the result of lu_factor."),
      row("linalg.lstsq", linalg::lstsq, "a, b, rcond=None",
          "The least-squares solution x of least norm, its squared residuals, and the rank and singular values s of "
          "a."),
      row("linalg.pinv", linalg::pinv, "x|a, *, rtol|rcond=None; hermitian=False;",
          "The pseudo-inverse. Singular values up to rtol times the largest count as zero; by default, the longer side "
          "times eps."),
      row("linalg.tensorsolve", linalg::tensorsolve, "a, b, axes=None", "The x with tensordot(a, x, x.ndim) == b."),
      row("linalg.tensorinv", linalg::tensorinv, "a, ind=2", "The inverse for tensordot over ind axes."),
      row("linalg.check", python_check, "x, /",
          "Waits for the factorisations behind x, and raises now what reading it would."),
      row("linalg.cholesky", linalg::cholesky, "x, /, *, upper=False",
          "The lower factor L with L @ conj(L).mT == x, from the lower triangle."),
      giving<linalg::QrResult>(
          row("linalg.qr", python_qr, "x|a, *, mode='reduced';",
              "Q and R. The other modes are 'complete', 'r' for R alone, and 'raw' for LAPACK's reflectors.")),
      row("linalg.eigh", linalg::eigh, "x|a, UPLO='L'",
          "The ascending eigenvalues and the eigenvectors of a Hermitian matrix, from one triangle."),
      row("linalg.eigvalsh", linalg::eigvalsh, "x|a, UPLO='L'", "Those eigenvalues alone."),
      row("linalg.eig", linalg::eig, "x|a",
          "The complex eigenvalues and eigenvectors of any matrix. It runs in LAPACK on the host, whatever the "
          "device."),
      row("linalg.eigvals", linalg::eigvals, "x|a", "Those eigenvalues alone, also on the host."),
      giving<linalg::SvdResult>(row("linalg.svd", python_svd,
                                    "x|a, *, full_matrices=True; compute_uv=True; hermitian=False;",
                                    "U, the descending singular values S, and Vh; or without compute_uv, S alone.")),
      row("linalg.svdvals", linalg::svdvals, "x, /, *, hermitian=False", "The singular values."),
      row("linalg.det", linalg::det, "x|a", "The determinant."),
      row("linalg.slogdet", linalg::slogdet, "x|a", "The determinant's sign, and the logarithm of its magnitude."),
      row("linalg.matrix_rank", linalg::matrix_rank, "x|A, tol=None, hermitian=False, *, rtol=None",
          "The number of singular values above tol, or above rtol times the largest."),
      row("linalg.cond", linalg::cond, "x, p=None", "The condition number in the norm p, by default 2."),
      row("linalg.matrix_norm", linalg::matrix_norm, "x, /, *, keepdims=False, ord='fro'",
          "The norm of each matrix: 'fro', 'nuc', 1, 2, inf, or the negative of such a number."),
      row("linalg.vector_norm", linalg::vector_norm, "x, /, *, axis=None, keepdims=False, ord=2",
          "The vector norm over the axes."),
      row("linalg.norm", linalg::norm, "x, ord=None, axis=None, keepdims=False",
          "A vector norm along one axis, or a matrix norm over two."),
      row("linalg.matrix_power", linalg::matrix_power, "x|a, n", "The matrix to an integer power."),
      row("linalg.multi_dot", linalg::multi_dot, "arrays",
          "The product of a chain of matrices, in the cheapest order."),
      row("linalg.outer", linalg::outer, "x1, x2, /", "The outer product of two vectors."),
      row("linalg.cross", linalg::cross, "x1, x2, /, *, axis=-1", "The cross product of vectors of three elements."),
      view_row("linalg.diagonal", linalg::diagonal, "x, /, *, offset=0", "A diagonal of each matrix, as a view."),
      row("linalg.trace", linalg::trace, "x, /, *, offset=0, dtype=None", "The sum of a diagonal of each matrix."),
      also_in_linalg("linalg.matmul", products),
      also_in_linalg("linalg.tensordot", products),
      also_in_linalg("linalg.vecdot", products),
      also_in_linalg("linalg.matrix_transpose", manipulation_entries()),
  };
}

}  // namespace tenure::functions
