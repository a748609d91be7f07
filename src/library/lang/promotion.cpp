#include "library/lang/promotion.hpp"

#include "library/lang/tracer.hpp"

namespace tenure::lang {

Promoted promote(std::string_view operation, std::span<const Value> scalars) {
  Tracer& tracer = Tracer::current();
  std::optional<DType> strong;
  DType weak = bool_;
  bool may_be_negative = false;
  for (const Value& scalar : scalars) {
    const DType dtype = tracer.dtype(scalar);
    if (is_weak(scalar)) {
      if (kind_rank(dtype) > kind_rank(weak) || (dtype == uint64 && weak == int64)) weak = dtype;
      continue;
    }
    if (is_signed(dtype) && tracer.range(tracing::Value::from_id(tracer.id_of(scalar))).low < 0) may_be_negative = true;
    if (!strong || (is_inexact(dtype) && !is_inexact(*strong))) {
      strong = dtype;
    } else if (is_inexact(dtype) == is_inexact(*strong)) {
      const DType wider = result_type(*strong, dtype);
      const bool has_no_integer = is_inexact(wider) && !is_inexact(dtype);
      if (has_no_integer && may_be_negative)
        refuse<TypeError>("{}: no integer dtype holds both {} and {}; convert one with astype", operation,
                          dtype_name(*strong), dtype_name(dtype));
      strong = has_no_integer ? uint64 : wider;
    }
  }
  if (strong && kind_rank(weak) <= kind_rank(*strong)) return {*strong};
  if (strong && is_float(*strong)) return {result_type(*strong, complex64)};
  return {weak, is_inexact(weak)};
}

Value vector(const std::vector<Value>& lanes) {
  constexpr std::size_t max_lanes = 16;
  if (lanes.size() < 2 || lanes.size() > max_lanes)
    refuse<ValueError>("a vector has 2 to {} lanes, not {}", max_lanes, lanes.size());
  for (const Value& lane : lanes) {
    if (lane.lanes() != 1) refuse<TypeError>("a vector's lane cannot be a vector");
  }
  Tracer& tracer = Tracer::current();
  const Promoted common = promote("vector", lanes);
  return detail::for_lanes(static_cast<int>(lanes.size()), [&](int position) {
    const Value& lane = lanes[static_cast<std::size_t>(position)];
    // Keep a weak number unconverted, so that the kernel never needs it as a `float64`.
    if (common.is_weak && is_weak(lane) && tracer.dtype(lane) == common.dtype) return lane;
    return tracer.wrap(tracer.typed(lane, common.dtype), common.is_weak);
  });
}

}  // namespace tenure::lang
