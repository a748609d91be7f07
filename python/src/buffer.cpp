#include "buffer.hpp"

#include <string_view>
#include <vector>

#include "objects.hpp"
#include "tenure/creation.hpp"
#include "tenure/detail/dtype_table.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/error.hpp"

namespace tenure::python {
namespace {

using functions::HostArray;

std::optional<DTypeKind> kind_of_format(std::string_view format) {
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);
  if (format == "Zf" || format == "Zd") return DTypeKind::Complex;
  const auto is_one_of = [&](std::string_view codes) { return format.size() == 1 && format.find_first_of(codes) == 0; };
  if (is_one_of("?")) return DTypeKind::Bool;
  if (is_one_of("bhilqn")) return DTypeKind::Signed;
  if (is_one_of("BHILQN")) return DTypeKind::Unsigned;
  if (is_one_of("efd")) return DTypeKind::Float;
  return std::nullopt;
}

DType supported_dtype(const Buffer& buffer) {
  if (const std::optional<DType> dtype = buffer.dtype()) return *dtype;
  throw TypeError(std::string("no dtype matches the buffer format '") + buffer.view().format + "'");
}

/// Null if the object cannot describe its elements, as an array of NumPy's dates cannot.
std::shared_ptr<Buffer> try_buffer(nb::handle object) {
  try {
    return std::make_shared<Buffer>(object, PyBUF_RECORDS_RO);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return nullptr;
  }
}

bool is_ready_to_use(const Buffer& buffer, nb::handle object) {
  const std::optional<DType> dtype = buffer.dtype();
  // NumPy's scalars of other types pose as plain bytes.
  return dtype && PyBuffer_IsContiguous(&buffer.view(), 'C') != 0 &&
         (dtype != uint8 || !nb::hasattr(object, "dtype") ||
          text_of(nb::str(nb::handle(object.attr("dtype")))) == "uint8");
}

}  // namespace

Buffer::Buffer(nb::handle object, int flags) {
  if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
}

std::optional<DType> Buffer::dtype() const {
  const std::optional<DTypeKind> kind = kind_of_format(view_.format != nullptr ? view_.format : "B");
  for (const DType dtype : all_dtypes()) {
    if (kind_of(dtype) == kind && std::cmp_equal(itemsize(dtype), view_.itemsize) &&
        !detail::row_of(dtype).outside.numpy.empty())
      return dtype;
  }
  return std::nullopt;
}

Shape Buffer::shape() const {
  Shape shape;
  for (int axis = 0; axis < view_.ndim; ++axis) shape.push_back(view_.shape[axis]);
  return shape;
}

std::shared_ptr<const HostArray> to_host_array(nb::handle object) {
  if (may_be_array_subclass(object)) call_python("tenure._subclasses", "refuse_masked_array", object);
  if (const std::shared_ptr<Buffer> buffer = try_buffer(object); buffer && is_ready_to_use(*buffer, object)) {
    return std::make_shared<HostArray>(HostArray{buffer->bytes(), *buffer->dtype(), buffer->shape(), buffer});
  }
  if (const nb::object packed = call_python("tenure._interop", "pack_numpy_array", object); !packed.is_none()) {
    const auto buffer = std::make_shared<Buffer>(packed[0], PyBUF_SIMPLE);
    Shape shape;
    for (const nb::handle extent : object.attr("shape")) shape.push_back(nb::cast<std::int64_t>(extent));
    return std::make_shared<HostArray>(
        HostArray{buffer->bytes(), nb::cast<DTypeObject>(packed[1]).dtype, shape, buffer});
  }
  const Buffer strided(object, PyBUF_RECORDS_RO);
  const DType dtype = supported_dtype(strided);
  const auto bytes = std::make_shared<std::vector<std::byte>>(strided.bytes().size());
  Py_buffer view = strided.view();
  if (PyBuffer_ToContiguous(bytes->data(), &view, view.len, 'C') != 0) throw nb::python_error();
  return std::make_shared<HostArray>(HostArray{*bytes, dtype, strided.shape(), bytes});
}

Handle share_buffer(nb::handle object) {
  const auto buffer = std::make_shared<Buffer>(object, PyBUF_RECORDS_RO);
  const Py_buffer& view = buffer->view();
  if (!buffer->dtype()) throw ValueError("asarray: copy is False, but these elements need a copy to be converted");
  SharedMemory memory{.data = view.buf, .dtype = *buffer->dtype(), .shape = buffer->shape()};
  memory.strides = packed_strides(memory.shape);
  for (std::size_t axis = 0; view.strides != nullptr && axis < memory.shape.size(); ++axis) {
    if (view.strides[axis] % view.itemsize != 0) {
      throw ValueError("asarray: copy is False, but a stride is no multiple of the element's size");
    }
    memory.strides[axis] = view.strides[axis] / view.itemsize;
  }
  memory.owner = deferred_owner([kept = buffer]() mutable { kept.reset(); });
  const Handle handle = Handle::following(from_shared_memory(memory));
  return view.readonly != 0 ? handle.read_only() : handle;
}

Shape packed_strides(const Shape& shape) {
  Shape strides = Shape::filled(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) {
    // A shape that overflows is refused when it becomes a tensor.
    __builtin_mul_overflow(strides[axis - 1], shape[axis - 1], &strides[axis - 2]);
  }
  return strides;
}

}  // namespace tenure::python
