// What the tensor's attributes in _layout.py call.

#include "bindings.hpp"
#include "objects.hpp"

namespace tenure::python {
namespace {

const Handle& handle_of(nb::handle x) { return to_handle(x, "tenure"); }

nb::tuple flags_of(nb::handle object) {
  const Handle& x = handle_of(object);
  return nb::make_tuple(x.is_row_major(), x.is_column_major(), x.owns_cell(), x.is_writable());
}

nb::object base_of(nb::handle object) {
  const Handle& x = handle_of(object);
  if (x.owns_cell() || x.owner() == object.ptr()) return nb::none();
  return x.owner() != nullptr ? nb::borrow(static_cast<PyObject*>(x.owner())) : wrap(x.base());
}

/// Makes the object stand for another handle, as assigning to NumPy's `shape` does.
void rebind(nb::handle object, const Handle& replacement) {
  const bool was_owner = handle_of(object).owner() == object.ptr();
  if (was_owner) handle_of(object).owner() = nullptr;
  const Handle& held = tensor_in(object)->handle.emplace(replacement);
  if (was_owner) held.owner() = object.ptr();
}

}  // namespace

void bind_layout(nb::module_& module) {
  module.def("_strides", [](nb::handle x) { return wrap(handle_of(x).strides()); })
      .def("_flags", flags_of)
      .def("_base", base_of)
      .def("_rebind", [](nb::handle x, nb::handle other) { rebind(x, Handle(handle_of(other))); })
      .def("_set_writable", [](nb::handle x, bool flag) { rebind(x, handle_of(x).with_writability(flag)); })
      .def("_is_cheap_to_share", [](nb::handle x) { return handle_of(x).is_cheap_to_share(); })
      .def("_is_converted", [](nb::handle x) { return handle_of(x).is_converted(); });
}

}  // namespace tenure::python
