#include "into_nu.hpp"

#include <complex>
#include <span>

#include "tenure/detail/process.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"

namespace tenure::nushell {
namespace {

/// A tensor costs nothing until it is read, so it is easy to ask for one that would get the shell killed.
void check_fits_in_memory(const Shape& shape, Span span) {
  // Here as a message that grows by doubling, and then in the shell.
  constexpr double bytes_per_value = 200;
  double values = 1;
  double values_at_depth = 1;
  for (const std::int64_t extent : shape) values += values_at_depth *= static_cast<double>(extent);
  // Asking the system would take longer than sending a few values.
  constexpr double min_checked_bytes = 4 << 20;
  const double size_bytes = values * bytes_per_value;
  if (size_bytes < min_checked_bytes || size_bytes <= static_cast<double>(available_host_bytes())) return;
  throw Failure("as Nushell's values, a tensor of shape " + to_string(shape) + " would not fit in memory", span,
                "too large", "read a part of it, or write it to a file with `tenure save`");
}

template <class T>
class ElementWriter {
 public:
  ElementWriter(Exchange& exchange, const Tensor& tensor)
      : exchange_(exchange), writer_(exchange.result()), shape_(tensor.shape()), elements_(tensor.to_vector<T>()) {}

  void write_lists(std::size_t axis = 0) {
    exchange_.check_interrupt();
    if (axis == shape_.size()) return write_next();
    writer_.list(shape_[axis], [&] {
      for (std::int64_t i = 0; i < shape_[axis]; ++i) write_lists(axis + 1);
    });
  }

  void write_table() {
    writer_.list(shape_[0], [&] {
      for (std::int64_t row = 0; row < shape_[0]; ++row) write_row();
    });
  }

 private:
  void write_row() {
    writer_.record(shape_[1], [&] {
      for (std::int64_t column = 0; column < shape_[1]; ++column) {
        writer_.field("col" + std::to_string(column));
        // An extension's coefficients are a third axis.
        write_lists(2);
      }
    });
  }

  void write_next() {
    const T element = elements_[next_++];
    if constexpr (std::is_same_v<T, bool>) {
      writer_.boolean(element);
    } else if constexpr (detail::FloatElement<T>) {
      writer_.real(element);
    } else if constexpr (detail::ComplexElement<T>) {
      writer_.complex({element.real(), element.imag()});
    } else {
      if (!std::in_range<std::int64_t>(element)) fail_too_large(std::to_string(element));
      writer_.integer(static_cast<std::int64_t>(element));
    }
  }

  [[noreturn]] void fail_too_large(const std::string& number) const {
    throw Failure(number + " does not fit Nushell's int", exchange_.span(), "an element is 2^63 or more",
                  "convert the tensor first, as with `tenure eval 'astype(astype(x, uint64), float64)'`, or save it");
  }

  Exchange& exchange_;
  ValueWriter& writer_;
  Shape shape_;
  std::vector<T> elements_;
  std::size_t next_ = 0;
};

template <class T>
void write_as(Exchange& exchange, const Tensor& tensor, Rows rows) {
  ElementWriter<T> writer(exchange, tensor);
  rows == Rows::Records ? writer.write_table() : writer.write_lists();
}

}  // namespace

void into_nu(Exchange& exchange, const Tensor& tensor, Rows rows) {
  check_fits_in_memory(tensor.shape(), exchange.span());
  switch (tensor.dtype()) {
    case bool_: return write_as<bool>(exchange, tensor, rows);
    case int8: return write_as<std::int8_t>(exchange, tensor, rows);
    case int16: return write_as<std::int16_t>(exchange, tensor, rows);
    case int32: return write_as<std::int32_t>(exchange, tensor, rows);
    case int64: return write_as<std::int64_t>(exchange, tensor, rows);
    case uint8: return write_as<std::uint8_t>(exchange, tensor, rows);
    case uint16: return write_as<std::uint16_t>(exchange, tensor, rows);
    case uint32: return write_as<std::uint32_t>(exchange, tensor, rows);
    case uint64: return write_as<std::uint64_t>(exchange, tensor, rows);
    case float32: return write_as<float>(exchange, tensor, rows);
    case float64: return write_as<double>(exchange, tensor, rows);
    case complex64: return write_as<std::complex<float>>(exchange, tensor, rows);
    case complex128: return write_as<std::complex<double>>(exchange, tensor, rows);
    default:
      return into_nu(exchange,
                     kind_of(tensor.dtype()) == DTypeKind::Float ? astype(tensor, float32) : canonical(tensor), rows);
  }
}

}  // namespace tenure::nushell
