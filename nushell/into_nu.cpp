#include "into_nu.hpp"

#include <complex>
#include <functional>

#include "tenure/detail/process.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"

namespace tenure::nushell {
namespace {

/// Each call writes the next of a tensor's elements, in row-major order.
using ElementWriter = std::function<void()>;

template <class T>
void write_number(Exchange& exchange, T number) {
  ValueWriter& writer = exchange.result();
  if constexpr (std::is_same_v<T, bool>) {
    writer.boolean(number);
  } else if constexpr (detail::FloatElement<T>) {
    writer.real(number);
  } else if constexpr (detail::ComplexElement<T>) {
    writer.complex({number.real(), number.imag()});
  } else if (std::in_range<std::int64_t>(number)) {
    writer.integer(static_cast<std::int64_t>(number));
  } else {
    throw Failure(std::to_string(number) + " does not fit Nushell's int", exchange.span(), "an element is 2^63 or more",
                  "convert the tensor first, as with `tenure eval 'astype(astype(x, uint64), float64)'`, or save it");
  }
}

template <class T>
ElementWriter writer_as(Exchange& exchange, const Tensor& tensor) {
  return [&exchange, elements = tensor.to_vector<T>(), next = std::size_t{0}]() mutable {
    write_number<T>(exchange, elements[next++]);
  };
}

ElementWriter writer_for(Exchange& exchange, const Tensor& tensor) {
  switch (tensor.dtype()) {
    case bool_: return writer_as<bool>(exchange, tensor);
    case int8: return writer_as<std::int8_t>(exchange, tensor);
    case int16: return writer_as<std::int16_t>(exchange, tensor);
    case int32: return writer_as<std::int32_t>(exchange, tensor);
    case int64: return writer_as<std::int64_t>(exchange, tensor);
    case uint8: return writer_as<std::uint8_t>(exchange, tensor);
    case uint16: return writer_as<std::uint16_t>(exchange, tensor);
    case uint32: return writer_as<std::uint32_t>(exchange, tensor);
    case uint64: return writer_as<std::uint64_t>(exchange, tensor);
    case float32: return writer_as<float>(exchange, tensor);
    case float64: return writer_as<double>(exchange, tensor);
    case complex64: return writer_as<std::complex<float>>(exchange, tensor);
    case complex128: return writer_as<std::complex<double>>(exchange, tensor);
    default: break;
  }
  if (kind_of(tensor.dtype()) == DTypeKind::Float) return writer_as<float>(exchange, astype(tensor, float32));
  const Tensor integers = canonical(tensor);
  if (integers.ndim() == tensor.ndim()) return writer_for(exchange, integers);
  // An extension's element is the list of its coefficients.
  return [&exchange, write = writer_for(exchange, integers), count = integers.shape().back()] {
    exchange.result().list(count, [&] {
      for (std::int64_t i = 0; i < count; ++i) write();
    });
  };
}

void write_axis(Exchange& exchange, const Shape& shape, std::size_t axis, const Columns& columns,
                const ElementWriter& write) {
  exchange.check_interrupt();
  ValueWriter& writer = exchange.result();
  if (axis == shape.size()) return write();
  if (columns && axis + 1 == shape.size()) {
    return writer.record(columns->size(), [&] {
      for (const std::string& name : *columns) {
        writer.field(name);
        write();
      }
    });
  }
  writer.list(shape[axis], [&] {
    for (std::int64_t i = 0; i < shape[axis]; ++i) write_axis(exchange, shape, axis + 1, columns, write);
  });
}

}  // namespace

// A tensor costs nothing until it is read, so it is easy to ask for one that would get the shell killed.
void check_fits_in_memory(const std::vector<Tensor>& tensors, Span span) {
  // Here as a message that grows by doubling, and then in the shell.
  constexpr double bytes_per_value = 200;
  double values = 0;
  for (const Tensor& tensor : tensors) {
    double values_at_depth = 1;
    for (const std::int64_t extent : tensor.shape()) values += values_at_depth *= static_cast<double>(extent);
  }
  // Asking the system would take longer than sending a few values.
  constexpr double min_checked_bytes = 4 << 20;
  const double size_bytes = values * bytes_per_value;
  if (size_bytes < min_checked_bytes || size_bytes <= static_cast<double>(available_host_bytes())) return;
  const std::string subject =
      tensors.size() == 1 ? "a tensor of shape " + to_string(tensors[0].shape()) : "these tensors";
  throw Failure("as Nushell's values, " + subject + " would not fit in memory", span, "too large",
                "read a part, or write a file with `tenure save`");
}

void into_nu(Exchange& exchange, const Tensor& tensor, const Columns& columns) {
  write_axis(exchange, tensor.shape(), 0, columns, writer_for(exchange, tensor));
}

void into_table(Exchange& exchange, const std::vector<Tensor>& vectors, const std::vector<std::string>& columns) {
  std::vector<ElementWriter> writers;
  writers.reserve(vectors.size());
  for (const Tensor& vector : vectors) writers.push_back(writer_for(exchange, vector));
  std::size_t next = 0;
  write_axis(exchange, {vectors.at(0).size(), std::ssize(columns)}, 0,
             std::make_shared<std::vector<std::string>>(columns), [&] { writers[next++ % writers.size()](); });
}

}  // namespace tenure::nushell
