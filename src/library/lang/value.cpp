#include "tenure/lang/value.hpp"

#include "library/core/scalars.hpp"
#include "library/lang/tracer.hpp"

namespace tenure::lang {
namespace {

using detail::Access;
using detail::for_lanes;

Value declare(const Value& initial, DType dtype) {
  Tracer& tracer = Tracer::current();
  return for_lanes(initial.lanes(), [&](int lane) {
    const tracing::Variable variable(tracer.assigned(Access::lane(initial, lane), dtype, "a variable"));
    return tracer.wrap(tracing::Value::from_id(variable.id()));
  });
}

tracing::Variable variable_of(const Value& handle, int lane) {
  return tracing::Variable::from_id(Tracer::current().id_of(Access::lane(handle, lane)));
}

}  // namespace

DType Value::dtype() const {
  const Value& first = Access::lane(*this, 0);
  return first.kind_ == Kind::Number ? core::natural_dtype(first.number_) : Tracer::current().dtype(first);
}

Value Value::operator[](int lane) const {
  if (lanes_.empty()) refuse<TypeError>("only a vector has lanes to pick from");
  if (lane < 0 || lane >= lanes()) refuse<IndexError>("a vector of {} has no lane {}", lanes(), lane);
  return lanes_[static_cast<std::size_t>(lane)];
}

Var::Var(const Value& initial) : Var(initial, initial.dtype()) {}
Var::Var(const Value& initial, DType dtype) : handle_(declare(initial, dtype)) {}

Var& Var::operator=(const Value& value) {
  if (value.lanes() != 1 && value.lanes() != handle_.lanes())
    refuse<TypeError>("a vector of {} cannot be assigned to a variable of {}", value.lanes(), handle_.lanes());
  for (int lane = 0; lane < handle_.lanes(); ++lane)
    variable_of(handle_, lane).set(Tracer::current().assigned(Access::lane(value, lane), dtype(), "a variable"));
  return *this;
}

Value Var::get() const {
  return for_lanes(handle_.lanes(), [&](int lane) { return Tracer::current().wrap(variable_of(handle_, lane).get()); });
}

Value sum(const Value& x) {
  std::vector<Value> partial = {Access::lane(x, 0)};
  for (int lane = 1; lane < x.lanes(); ++lane) partial.push_back(partial.back() + x[lane]);
  return partial.back();
}

Value astype(const Value& x, DType dtype) {
  Tracer& tracer = Tracer::current();
  return for_lanes(x.lanes(), [&](int lane) { return tracer.wrap(tracer.typed(Access::lane(x, lane), dtype)); });
}

Value bitcast(const Value& x, DType dtype) {
  const DType from = x.dtype();
  const auto is_plain = [](DType each) { return is_integer(each) || is_float(each); };
  if (!is_plain(from) || !is_plain(dtype) || itemsize(from) != itemsize(dtype))
    refuse<TypeError>("bitcast needs integer or real dtypes of one size, not {} and {}", dtype_name(from),
                      dtype_name(dtype));
  Tracer& tracer = Tracer::current();
  return for_lanes(x.lanes(), [&](int lane) {
    return tracer.wrap(tracing::bitcast(tracer.typed(Access::lane(x, lane), from), dtype));
  });
}

}  // namespace tenure::lang
