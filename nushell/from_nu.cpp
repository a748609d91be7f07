#include "from_nu.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "tenure/creation.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/evaluation.hpp"

namespace tenure::nushell {
namespace {

template <detail::ComplexElement T>
T read_element(const Value& value, DType) {
  using Real = typename T::value_type;
  const Scalar::Complex number = value.complex();
  return {static_cast<Real>(number.real), static_cast<Real>(number.imag)};
}

template <detail::FloatElement T>
T read_element(const Value& value, DType) {
  // By way of a double, a large int would be rounded twice.
  return value.is_int() ? static_cast<T>(value.integer()) : static_cast<T>(value.real());
}

template <std::integral T>
T read_element(const Value& value, DType dtype) {
  using Limits = std::numeric_limits<T>;
  if (value.is_int()) {
    const std::int64_t number = value.integer();
    if (std::cmp_greater_equal(number, +Limits::min()) && std::cmp_less_equal(number, +Limits::max()))
      return static_cast<T>(number);
  } else {
    const double number = value.real();
    if (number == std::trunc(number) && number >= Limits::min() && number < std::ldexp(1.0, Limits::digits))
      return static_cast<T>(number);
  }
  throw Failure("this number does not fit " + std::string(dtype_name(dtype)), value.span(),
                "not a whole number from " + std::to_string(+Limits::min()) + " to " + std::to_string(+Limits::max()));
}

/// Collects the elements in row-major order, as `T`. The first list at each depth sets that axis's extent.
template <class T>
class Gatherer {
 public:
  /// `dtype` is for messages.
  Gatherer(const Exchange& exchange, DType dtype) : exchange_(exchange), dtype_(dtype) {}

  Tensor upload(const Value& value, const Device& device) && {
    add(value, 0);
    return from_bytes(std::as_bytes(std::span(elements_)), dtype_of<T>(), shape_, {.device = device});
  }

 private:
  void add(const Value& value, std::size_t axis) {
    exchange_.check_interrupt();
    if (value.is_list()) return add_list(value, axis);
    if (value.is_record() && axis > 0 && !(detail::ComplexElement<T> && value.is_complex()))
      return add_row(value, axis);
    elements_.push_back(read_element<T>(value, dtype_));
    if (axis != shape_.size()) fail_ragged(value, "a list of " + std::to_string(shape_[axis]), "a number");
  }

  void add_list(const Value& list, std::size_t axis) {
    Packed::Items items = list.items();
    enter_axis(list, axis, items.remaining());
    while (items.remaining() > 0) add(Value(items.next()), axis + 1);
  }

  /// In the order of the first row's columns.
  void add_row(const Value& row, std::size_t axis) {
    const Value::Fields fields = row.fields();
    if (!columns_) {
      columns_.emplace();
      for (const auto& [name, cell] : fields) columns_->push_back(name);
    }
    if (fields.size() != columns_->size()) fail_columns(row, "it has " + std::to_string(fields.size()) + " columns");
    enter_axis(row, axis, fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::string_view column = (*columns_)[i];
      const auto is_column = [&](const auto& field) { return field.first == column; };
      const auto field = is_column(fields[i]) ? fields.begin() + i : std::ranges::find_if(fields, is_column);
      if (field == fields.end()) fail_columns(row, "it lacks '" + printable(column) + "'");
      add(field->second, axis + 1);
    }
  }

  void enter_axis(const Value& list, std::size_t axis, std::int64_t extent) {
    const auto found = [&] { return "a list of " + std::to_string(extent); };
    if (axis < shape_.size()) {
      if (shape_[axis] != extent) fail_ragged(list, "a list of " + std::to_string(shape_[axis]), found());
      return;
    }
    if (!elements_.empty()) fail_ragged(list, "a number", found());
    // This bounds the recursion too.
    if (axis == max_rank)
      throw Failure("a tensor has at most " + std::to_string(max_rank) + " axes", list.span(), "nested too deeply");
    shape_.push_back(extent);
  }

  [[noreturn]] static void fail_ragged(const Value& value, const std::string& expected, const std::string& found) {
    throw Failure("the lists are ragged: expected " + expected + ", found " + found, value.span(),
                  "unlike those before it");
  }

  [[noreturn]] static void fail_columns(const Value& row, const std::string& difference) {
    throw Failure("a row's columns differ from the first row's: " + difference, row.span(), "this row");
  }

  const Exchange& exchange_;
  DType dtype_;
  Shape shape_;
  std::optional<std::vector<std::string_view>> columns_;
  /// std::vector<bool> has no array of elements.
  std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> elements_;
};

/// For the dtypes that C++ lacks. The result is computed at once, so that it does not keep its wider source alive.
Tensor converted(const Tensor& source, DType dtype) {
  Tensor result = astype(source, dtype);
  eval(result);
  return result;
}

bool has_float64(const Device& device) { return std::ranges::count(dtypes_of(device), float64) > 0; }

}  // namespace

Tensor from_nu(const Exchange& exchange, const Value& value, DType dtype, const Device& device) {
  if (!value.is_list() && !value.is_number() && !value.is_complex())
    value.reject("a number, a list or a table", "`values` makes a list of a record, and `each {}` of a range");
  if (value.is_complex() && dtype != complex64 && dtype != complex128)
    throw Failure("a complex number does not fit " + std::string(dtype_name(dtype)), value.span(), "this number",
                  "`--dtype complex128` takes it");
  const auto upload_as = [&]<class T>(T, const Device& target) {
    return Gatherer<T>(exchange, dtype).upload(value, target);
  };
  switch (dtype) {
    case bool_: return upload_as(bool(), device);
    case int8: return upload_as(std::int8_t(), device);
    case int16: return upload_as(std::int16_t(), device);
    case int32: return upload_as(std::int32_t(), device);
    case int64: return upload_as(std::int64_t(), device);
    case uint8: return upload_as(std::uint8_t(), device);
    case uint16: return upload_as(std::uint16_t(), device);
    case uint32: return upload_as(std::uint32_t(), device);
    case uint64: return upload_as(std::uint64_t(), device);
    case float32: return upload_as(float(), device);
    case float64: return upload_as(double(), device);
    case complex64: return upload_as(std::complex<float>(), device);
    case complex128: return upload_as(std::complex<double>(), device);
    default: break;
  }
  if (kind_of(dtype) == DTypeKind::Field) return converted(upload_as(std::int64_t(), device), dtype);
  // A narrow float. By way of float32 it would be rounded twice.
  return converted(upload_as(double(), has_float64(device) ? device : Device("cpu")), dtype).to_device(device);
}

}  // namespace tenure::nushell
