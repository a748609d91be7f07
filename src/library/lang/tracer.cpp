#include "library/lang/tracer.hpp"

#include <atomic>
#include <limits>

#include "library/core/scalars.hpp"

namespace tenure::lang {
namespace {

using detail::Access;
using ir::Op;
using Kind = Access::Kind;

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

tracing::Value from_parts(DType dtype, const tracing::Value& real, const tracing::Value& imaginary) {
  return tracing::emit(Op::Complex, {dtype}, {real, imaginary});
}

}  // namespace

Tracer::Tracer(const KernelOptions& options, const Grid& grid) : options(options), grid(grid), serial_(next_serial()) {
  if (options.checks) faults.emplace();
  enclosing_ = std::exchange(innermost_, this);
}

Tracer& Tracer::current() {
  if (innermost_ == nullptr)
    fail<ValueError>(
        "the values and functions of tenure's `lang` work only in the body of a kernel, on its own thread");
  return *innermost_;
}

void Tracer::check_own(std::uint64_t trace) const {
  if (trace != serial_) refuse<ValueError>("a value or an array was kept from another kernel, or from an earlier call");
}

ir::ValueId Tracer::id_of(const Value& value) const {
  check_own(Access::trace(value));
  if (!flow.is_visible(Access::id(value)))
    refuse<ValueError>(
        "a value was used after the end of the branch or loop that made it; make a variable before that, and assign to "
        "it");
  return Access::id(value);
}

Value Tracer::wrap(const tracing::Value& value, bool is_weak) const {
  return Access::make(is_weak ? Kind::WeakTraced : Kind::Traced, serial_, value.id());
}

Value Tracer::weak_argument(std::size_t argument, const Scalar& number) const {
  return Access::make(Kind::Argument, serial_, static_cast<std::int32_t>(argument), number);
}

DType Tracer::dtype(const Value& value) const {
  const Kind kind = Access::kind(value);
  if (kind == Kind::Number || kind == Kind::Argument) return core::natural_dtype(Access::number(value));
  return tracing::current_kernel()[id_of(value)].type.dtype;
}

tracing::Value Tracer::constant(const Scalar& number, DType dtype) const {
  if (is_complex(dtype)) {
    const tracing::Value real = constant(core::to_double(number), part_dtype(dtype));
    return from_parts(dtype, real, constant(core::imaginary_part(number), part_dtype(dtype)));
  }
  if (is_float(dtype)) return tracing::constant(dtype, core::to_double(number));
  const auto integer = core::real_part<core::WideInteger>(number);
  if (is_field(dtype)) return tracing::constant_bits({dtype}, field_bits(field_of(dtype), integer));
  if (!core::fits(number, dtype)) refuse<OverflowError>("{} is out of range for {}", integer, dtype_name(dtype));
  return tracing::constant(dtype, static_cast<std::int64_t>(integer));
}

tracing::Value Tracer::typed(const Value& value, DType wanted) {
  const DType own = dtype(value);
  if ((is_field(own) || is_field(wanted)) && (!can_convert(own, wanted) || (is_extension(own) && is_integer(wanted))))
    refuse<TypeError>("{} cannot become {}", dtype_name(own), dtype_name(wanted));
  if (is_complex(own) && !is_complex(wanted) && wanted != bool_)
    refuse<TypeError>("{} cannot become {}; take its real part or its abs first", dtype_name(own), dtype_name(wanted));
  // Convert a weak number on the host, unless that lowers its kind, as from float to integer. The kernel does that
  // conversion.
  const DType first = kind_rank(wanted) >= kind_rank(own) ? wanted : own;
  tracing::Value traced;
  if (Access::kind(value) == Kind::Number) {
    traced = constant(Access::number(value), first);
  } else if (Access::kind(value) == Kind::Argument) {
    check_own(Access::trace(value));
    const auto part = [&](std::size_t index) {
      return argument({Binding::Kind::Number, static_cast<std::size_t>(Access::id(value)), index, part_dtype(first)});
    };
    traced = part(0);
    if (is_complex(first)) traced = from_parts(first, traced, part(1));
  } else {
    traced = tracing::Value::from_id(id_of(value));
  }
  if (traced.dtype() == wanted) return traced;
  if (is_inexact(traced.dtype()) && wanted != bool_) return tracing::emit(Op::Cast, {wanted}, {traced});
  return convert(traced, wanted);
}

tracing::Value Tracer::assigned(const Value& value, DType wanted, std::string_view target) {
  if (kind_rank(dtype(value)) > kind_rank(wanted)) {
    refuse<TypeError>("{} cannot be assigned to {}, which is {}; convert it with astype", dtype_name(dtype(value)),
                      target, dtype_name(wanted));
  }
  return typed(value, wanted);
}

tracing::Value Tracer::index(const Value& value, std::string_view role) {
  if (value.lanes() != 1) refuse<TypeError>("{} must be one integer, not a vector", role);
  if (!is_integer(dtype(value))) refuse<TypeError>("{} must be an integer, not {}", role, dtype_name(dtype(value)));
  return typed(value, int64);
}

tracing::Value Tracer::folded(const tracing::Value& value) {
  const std::optional<std::int64_t> known = value.is_literal() ? std::nullopt : range(value).only_value();
  return known ? tracing::Value(*known) : value;
}

tracing::Value Tracer::argument(const Binding& binding) {
  const auto [entry, is_new] = slots_.try_emplace(binding, bindings.size());
  if (is_new) {
    bindings.push_back(binding);
    ++tracing::current_kernel().argument_count;
  }
  return convert(tracing::emit(Op::Argument, {binding.dtype == bool_ ? uint8 : binding.dtype}, {}, entry->second),
                 binding.dtype);
}

tracing::Array Tracer::memory(const Binding& binding, bool is_written) {
  bindings.push_back(binding);
  return is_written ? tracing::Array::output(binding.dtype) : tracing::Array::input(binding.dtype);
}

Output Tracer::add_array(TracedArray array) {
  arrays.push_back(std::move(array));
  return Access::make_array(serial_, arrays.size() - 1);
}

TracedArray& Tracer::array(const Input& handle) {
  check_own(Access::trace(handle));
  TracedArray& found = arrays[Access::id(handle)];
  if (found.marker != ir::no_value && !flow.is_visible(found.marker))
    refuse<ValueError>("{} was used after the end of the branch or loop that made it", found.title);
  return found;
}

}  // namespace tenure::lang
