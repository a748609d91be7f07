#include "from_nu.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <unordered_set>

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
  throw Failure(value.description() + " does not fit " + std::string(dtype_name(dtype)), value.span(),
                "not a whole number from " + std::to_string(+Limits::min()) + " to " + std::to_string(+Limits::max()));
}

std::vector<std::string> names_in(const Value& row) {
  std::vector<std::string> names;
  for (const auto& field : row.fields()) names.emplace_back(field.first);
  return names;
}

/// Collects the elements in row-major order, as `T`. The first list at each depth sets that axis's extent.
template <class T>
class Gatherer {
 public:
  Gatherer(const Exchange& exchange, const UploadOptions& options) : exchange_(exchange), options_(options) {}

  HeldTensor upload(const Value& value, const Device& device) && {
    try {
      add(value, 0);
    } catch (Failure& failure) {
      failure.cause.insert(0, place());
      throw;
    }
    const bool names_last_axis = columns_ && column_axis_ + 1 == shape_.size();
    return {from_bytes(std::as_bytes(std::span(elements_)), dtype_of<T>(), shape_, {.device = device}),
            names_last_axis ? columns_ : nullptr};
  }

 private:
  /// A position in a list, or the name of a column.
  using PathStep = std::variant<std::size_t, std::string_view>;

  bool is_row(const Value& value) const {
    return value.is_record() && !(detail::ComplexElement<T> && value.is_complex());
  }

  void add(const Value& value, std::size_t axis) {
    exchange_.check_interrupt();
    if (value.is_list()) return add_list(value, axis);
    if (axis > 0 && is_row(value)) return add_row(value, axis);
    if (!value.is_number() && value.is_empty_cell()) return add_missing(value, axis, "found " + value.description());
    add_element(read_element<T>(value, options_.dtype), value, axis);
  }

  void add_element(T element, const Value& source, std::size_t axis) {
    if (axis != shape_.size()) fail_ragged(source, "a list of " + std::to_string(shape_[axis]), "a number");
    elements_.push_back(element);
  }

  void add_missing(const Value& source, std::size_t axis, const std::string& problem) {
    if constexpr (!std::integral<T>) {
      if (options_.missing_as_nan) return add_element(T(NAN), source, axis);
    }
    throw Failure("expected a number, " + problem, source.span(), "no number",
                  std::integral<T> ? "fill such cells, or use a floating dtype and --missing-as-nan"
                                   : "--missing-as-nan makes such cells NaN");
  }

  void add_list(const Value& list, std::size_t axis) {
    Packed::Items items = list.items();
    enter_axis(list, axis, items.remaining());
    for (std::size_t position = 0; items.remaining() > 0; ++position) {
      const Value item(items.next());
      if (!columns_ && !options_.column && is_row(item)) {
        columns_ =
            std::make_shared<std::vector<std::string>>(options_.missing_as_nan ? columns_in(list) : names_in(item));
        column_axis_ = axis + 1;
      }
      path_.emplace_back(position);
      add(item, axis + 1);
      path_.pop_back();
    }
  }

  void add_row(const Value& row, std::size_t axis) {
    if (axis != (options_.column ? 1 : column_axis_)) row.reject("a number");
    const Value::Fields fields = row.fields();
    if (options_.column) {
      add_cell(row, fields, *options_.column, 0, axis);
      return;
    }
    enter_axis(row, axis, std::ssize(*columns_));
    std::size_t found = 0;
    for (std::size_t i = 0; i < columns_->size(); ++i) found += add_cell(row, fields, (*columns_)[i], i, axis + 1);
    if (found == fields.size()) return;
    const auto extra = std::ranges::find_if(
        fields, [&](const auto& field) { return std::ranges::count(*columns_, field.first) == 0; });
    throw Failure("the first row lacks the column '" + printable(extra->first) + "'", row.span(), "this row has it",
                  "--missing-as-nan makes such cells NaN");
  }

  /// Returns whether the row has the cell. It is most likely at `position`.
  bool add_cell(const Value& row, const Value::Fields& fields, std::string_view column, std::size_t position,
                std::size_t axis) {
    const auto is_column = [&](const auto& field) { return field.first == column; };
    const bool is_in_place = position < fields.size() && is_column(fields[position]);
    const auto field = is_in_place ? fields.begin() + position : std::ranges::find_if(fields, is_column);
    path_.emplace_back(column);
    field != fields.end() ? add(field->second, axis) : add_missing(row, axis, "but the row lacks this column");
    path_.pop_back();
    return field != fields.end();
  }

  /// "row 3, column 'price': ", for the value that is being added.
  std::string place() const {
    std::string text;
    for (std::size_t depth = 0; depth < path_.size(); ++depth) {
      const auto* name = std::get_if<std::string_view>(&path_[depth]);
      text += name != nullptr || (depth == 1 && path_.size() == 2) ? "column " : "row ";
      text += name != nullptr ? "'" + printable(*name) + "'" : std::to_string(std::get<std::size_t>(path_[depth]));
      text += depth + 1 < path_.size() ? ", " : ": ";
    }
    return text;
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

  const Exchange& exchange_;
  const UploadOptions& options_;
  Shape shape_;
  Columns columns_;
  std::size_t column_axis_ = 0;
  std::vector<PathStep> path_;
  /// std::vector<bool> has no array of elements.
  std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> elements_;
};

/// For the dtypes that C++ lacks. The result is computed at once, so that it does not keep its wider source alive.
HeldTensor converted(const HeldTensor& source, DType dtype, const Device& device) {
  const Tensor result = astype(source.tensor, dtype);
  eval(result);
  // An extension's coefficients are no longer an axis.
  return {result.to_device(device), result.shape() == source.tensor.shape() ? source.columns : nullptr};
}

bool has_float64(const Device& device) { return std::ranges::count(dtypes_of(device), float64) > 0; }

}  // namespace

std::vector<std::string> columns_in(const Value& list) {
  std::vector<std::string> columns;
  std::unordered_set<std::string_view> seen;
  for (Packed::Items items = list.items(); items.remaining() > 0;) {
    const Value row(items.next());
    if (!row.is_record()) continue;
    for (const auto& field : row.fields()) {
      if (seen.insert(field.first).second) columns.emplace_back(field.first);
    }
  }
  return columns;
}

HeldTensor from_nu(const Exchange& exchange, const Value& value, const UploadOptions& options) {
  const DType dtype = options.dtype;
  const Device& device = options.device;
  if (!value.is_list() && !value.is_number() && !value.is_complex())
    value.reject("a number, a list or a table", "`values` makes a list of a record, and `each {}` of a range");
  if (value.is_complex() && dtype != complex64 && dtype != complex128)
    throw Failure("a complex number does not fit " + std::string(dtype_name(dtype)), value.span(), "this number",
                  "`--dtype complex128` takes it");
  const auto upload_as = [&]<class T>(T, const Device& target) {
    return Gatherer<T>(exchange, options).upload(value, target);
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
  if (kind_of(dtype) == DTypeKind::Field) return converted(upload_as(std::int64_t(), device), dtype, device);
  // A narrow float. By way of float32 it would be rounded twice.
  return converted(upload_as(double(), has_float64(device) ? device : Device("cpu")), dtype, device);
}

}  // namespace tenure::nushell
