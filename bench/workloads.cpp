#include "workloads.hpp"

namespace bench {
namespace {

namespace tn = tenure;
using tn::newaxis;
using tn::slice;
using tn::Tensor;

Tensor chain(const Tensors& in) { return in[0] * in[1] + tn::sin(in[2]) * 2; }

Tensor softmax(const Tensors& in) {
  const Tensor e = tn::exp(in[0] - tn::max(in[0], {.axis = 1, .keepdims = true}));
  return e / tn::sum(e, {.axis = 1, .keepdims = true});
}

Tensor standardize(const Tensors& in) {
  const Tensor d = in[0] - tn::mean(in[0], {.axis = 0});
  return d / tn::sqrt(tn::mean(d * d, {.axis = 0}));
}

Tensor stencil(const Tensors& in) {
  const Tensor& x = in[0];
  const tn::Slice before = slice(0, -2);
  const tn::Slice middle = slice(1, -1);
  const tn::Slice after = slice(2, std::nullopt);
  return 0.25 *
         (x.index({before, middle}) + x.index({after, middle}) + x.index({middle, before}) + x.index({middle, after}));
}

Tensor nearest(const Tensors& in) {
  const Tensor differences = in[0].index({slice(), newaxis, slice()}) - in[1][newaxis];
  return tn::argmin(tn::sum(tn::pow(differences, 2), {.axis = 2}), {.axis = 1});
}

}  // namespace

std::vector<Workload> workloads(bool for_gpu) {
  const std::int64_t count = std::int64_t{1} << (for_gpu ? 28 : 25);
  const tn::Shape flat = {count};
  const tn::Shape tall = {count / 256, 256};
  const tn::Shape wide = for_gpu ? tn::Shape{16384, 16384} : tn::Shape{8192, 4096};
  const tn::Shape square = for_gpu ? tn::Shape{8192, 8192} : tn::Shape{2048, 2048};
  return {
      {"chain", {flat, flat, flat}, 1, chain},
      {"softmax", {{count / 4096, 4096}}, 1, softmax},
      {"standardize", {tall}, 3, standardize},
      {"sum", {flat}, 1, [](const Tensors& in) { return tn::sum(in[0]); }},
      {"sum_axis0", {tall}, 1, [](const Tensors& in) { return tn::sum(in[0], {.axis = 0}); }},
      {"sum_short", {{count / 4, 4}}, 1, [](const Tensors& in) { return tn::sum(in[0], {.axis = 1}); }},
      {"rowdot", {tall, {256}}, 1, [](const Tensors& in) { return tn::sum(in[0] * in[1], {.axis = 1}); }},
      {"transpose", {wide}, 1, [](const Tensors& in) { return tn::contiguous(tn::matrix_transpose(in[0])); }},
      {"cumsum", {flat}, 1, [](const Tensors& in) { return tn::cumulative_sum(in[0]); }},
      {"stencil", {wide}, 1, stencil},
      {"nearest", {{1 << (for_gpu ? 21 : 17), 16}, {64, 16}}, 0, nearest},
      {"matmul", {square, square}, 0, [](const Tensors& in) { return tn::matmul(in[0], in[1]); }},
      {"tiny", {{1024}, {1024}, {1024}}, 0, chain},
  };
}

}  // namespace bench
