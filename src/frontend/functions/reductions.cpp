#include "frontend/functions/entry.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"
#include "tenure/statistics.hpp"

namespace tenure::table {
namespace {

template <class Options>
Value apply_reduction(Tensor (*apply)(const Tensor&, const Options&), Args args) {
  Options options{.axis = args.axis(), .keepdims = args.flag("keepdims")};
  if constexpr (std::is_same_v<Options, SumOptions>) options.dtype = args.dtype();
  if constexpr (std::is_same_v<Options, VarianceOptions>) options.correction = args.real("correction");
  return tensor_to_value(apply(args.tensor(), options));
}

template <auto Apply>
Value reduction(Args args) {
  return apply_reduction(Apply, args);
}

template <Tensor (*Apply)(const Tensor&, const CumulativeOptions&)>
Value cumulative(Args args) {
  const CumulativeOptions options{args.optional_integer("axis"), args.dtype(), args.flag("include_initial")};
  return tensor_to_value(Apply(args.tensor(), options));
}

Value call_diff(Args args) {
  const DiffOptions options{args.integer("axis"), args.integer("n"), args.optional_operand("prepend"),
                            args.optional_operand("append")};
  return tensor_to_value(diff(args.tensor(), options));
}

Value call_softmax(Args args) { return tensor_to_value(softmax(args.tensor(), {.axis = args.axis()})); }

Value call_norm(Args args) {
  const NormOptions options{args.has("ord") ? args.real("ord") : 2, args.axis(), args.dtype(), args.flag("keepdims")};
  return tensor_to_value(norm(args.tensor(), options));
}

Value call_matmul(Args args) {
  return tensor_to_value(matmul(args.tensor("x1"), args.tensor("x2"), {.dtype = args.dtype()}));
}

Value call_tensordot(Args args) {
  const Tensor a = args.tensor("x1");
  const Tensor b = args.tensor("x2");
  const Value axes = to_lists(args["axes"]);
  const auto* pair = axes.get<Sequence>();
  if (pair == nullptr) return tensor_to_value(tensordot(a, b, args.integer("axes")));
  const Role role = args.role("axes");
  if (pair->items().size() != 2) reject(args["axes"], role, "a count or a pair of lists of axes");
  return tensor_to_value(tensordot(a, b, to_integers(pair->items()[0], role), to_integers(pair->items()[1], role)));
}

Value call_vecdot(Args args) {
  return tensor_to_value(vecdot(args.tensor("x1"), args.tensor("x2"), {.axis = args.integer("axis")}));
}

constexpr const char* reduce_parameters = "x, /, *, axis=None; keepdims=False";
constexpr const char* sum_parameters = "x, /, *, axis=None, dtype=None; keepdims=False";
constexpr const char* variance_parameters = "x, /, *, axis=None; correction|ddof=0.0, keepdims=False";
constexpr const char* cumulative_parameters = "x, /, *, axis=None, dtype=None, include_initial=False";

}  // namespace

Entries reduction_entries() {
  return {
      {"sum", sum_parameters, reduction<sum>,
       "The sum over the axes, by default all. Integers narrower than 64 bits are widened."},
      {"prod", sum_parameters, reduction<prod>,
       "The product over the axes, by default all. Integers narrower than 64 bits are widened."},
      {"mean", sum_parameters, reduction<mean>, "The mean over the axes, by default all."},
      {"var", variance_parameters, reduction<var>,
       "The variance over the axes: the sum of squared deviations, divided by the count less the correction."},
      {"std", variance_parameters, reduction<tenure::std>, "The square root of var."},
      {"min|amin", reduce_parameters, reduction<min>, "The smallest element over the axes. NaN wins."},
      {"max|amax", reduce_parameters, reduction<max>, "The largest element over the axes. NaN wins."},
      {"argmin", reduce_parameters, reduction<argmin>, "The position of the first minimum, or of the first NaN."},
      {"argmax", reduce_parameters, reduction<argmax>, "The position of the first maximum, or of the first NaN."},
      {"all", reduce_parameters, reduction<all>, "Whether no element over the axes is zero."},
      {"any", reduce_parameters, reduction<any>, "Whether some element over the axes is not zero."},
      {"count_nonzero", reduce_parameters, reduction<count_nonzero>, "How many elements over the axes are not zero."},
      {"cumulative_sum", cumulative_parameters, cumulative<cumulative_sum>,
       "The running sums along an axis. include_initial puts a zero first."},
      {"cumulative_prod", cumulative_parameters, cumulative<cumulative_prod>,
       "The running products along an axis. include_initial puts a one first."},
      {"diff", "x, /, *, n=1, axis=-1, prepend=None, append=None;", call_diff,
       "Each element less the one before it along an axis, n times over."},
      {"softmax", "x, axis=None", call_softmax,
       "exp(x) over its sum along the axes, by default all, without overflow."},
      {"logsumexp", "x|a, axis=None, *, keepdims=False", reduction<logsumexp>, "log(sum(exp(x))), without overflow."},
      {"norm", "x, ord=None, axis=None, keepdims=False, *, dtype=None", call_norm,
       "The vector norm over the axes, by default all. ord is a real number or an infinity, by default 2."},

      {"matmul", "x1, x2, /, *, dtype=None", call_matmul,
       "x1 @ x2: the product of vectors, matrices, or batches of matrices that broadcast."},
      {"tensordot", "x1, x2, /, *, axes=2;", call_tensordot,
       "The sum of products over the last so many axes of x1 and the first of x2, or over two lists of axes."},
      {"vecdot", "x1, x2, /, *, axis=-1", call_vecdot, "sum(conj(x1) * x2) along one axis. The others broadcast."},
  };
}

}  // namespace tenure::table
