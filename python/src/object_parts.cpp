#include "object_parts.hpp"

#include "objects.hpp"

// After Python.h, which it needs.
#include <frameobject.h>

namespace tenure::python {

#ifdef Py_LIMITED_API

namespace {

/// An attribute of a built-in type. Calling its descriptor saves a search by name at each use.
class BuiltinAttribute {
 public:
  BuiltinAttribute(PyObject* instance, const char* name)
      : descriptor_(nb::getattr(nb::handle(instance).type(), name).release().ptr()),
        get_(reinterpret_cast<descrgetfunc>(PyType_GetSlot(Py_TYPE(descriptor_), Py_tp_descr_get))) {}

  /// Null if memory ran out.
  nb::object of(PyObject* instance) const { return nb::steal(get_(descriptor_, instance, nullptr)); }

 private:
  PyObject* descriptor_;
  descrgetfunc get_;
};

}  // namespace

SliceParts slice_parts(PyObject* slice) {
  static const BuiltinAttribute start(slice, "start");
  static const BuiltinAttribute stop(slice, "stop");
  static const BuiltinAttribute step(slice, "step");
  // The slice keeps them alive.
  return {start.of(slice).ptr(), stop.of(slice).ptr(), step.of(slice).ptr()};
}

std::string name_of_type(PyTypeObject* type) {
  std::string name(text_of(checked(PyType_GetName(type))));
  // Only a type that is written in C has its module in its name. One of a class statement can be changed and derived.
  constexpr unsigned long of_a_class = Py_TPFLAGS_HEAPTYPE | Py_TPFLAGS_BASETYPE;
  if ((PyType_GetFlags(type) & (of_a_class | Py_TPFLAGS_IMMUTABLETYPE)) == of_a_class) return name;
  const nb::str module(nb::getattr(reinterpret_cast<PyObject*>(type), "__module__", nb::str("builtins")));
  return text_of(module) == "builtins" ? name : std::string(text_of(module)) + '.' + name;
}

int instruction_of(PyFrameObject* frame) {
  auto* object = reinterpret_cast<PyObject*>(frame);
  static const BuiltinAttribute last_instruction(object, "f_lasti");
  const nb::object offset = last_instruction.of(object);
  if (offset.is_valid()) return static_cast<int>(PyLong_AsLong(offset.ptr()));
  PyErr_Clear();
  return -1;
}

PyFrameObject* caller_of(PyFrameObject* frame) {
  auto* object = reinterpret_cast<PyObject*>(frame);
  static const BuiltinAttribute back(object, "f_back");
  // It is running too, so the interpreter keeps it alive.
  PyObject* caller = back.of(object).ptr();
  return caller == Py_None ? nullptr : reinterpret_cast<PyFrameObject*>(caller);
}

#else

std::string name_of_type(PyTypeObject* type) { return type->tp_name; }

int instruction_of(PyFrameObject* frame) {
#if PY_VERSION_HEX >= 0x030B0000
  return PyFrame_GetLasti(frame);
#else
  return frame->f_lasti;
#endif
}

PyFrameObject* caller_of(PyFrameObject* frame) {
  PyFrameObject* caller = PyFrame_GetBack(frame);
  // It is running too, so the interpreter keeps it alive.
  Py_XDECREF(caller);
  return caller;
}

#endif

}  // namespace tenure::python
