#pragma once

#include <nanobind/nanobind.h>

#include <string>

// Reads the parts of CPython's objects. A build for one version of Python takes them straight from memory; one for the
// stable ABI, which hides the layouts, asks for them. The caller has checked the type, and objects are borrowed.

namespace tenure::python {

struct SliceParts {
  PyObject* start;
  PyObject* stop;
  PyObject* step;
};

#ifdef Py_LIMITED_API

inline PyObject* tuple_item(PyObject* tuple, Py_ssize_t position) { return PyTuple_GetItem(tuple, position); }
inline PyObject* list_item(PyObject* list, Py_ssize_t position) { return PyList_GetItem(list, position); }
/// These two take over the reference to `item`, and fill a place that is empty.
inline void fill_tuple(PyObject* tuple, Py_ssize_t position, PyObject* item) { PyTuple_SetItem(tuple, position, item); }
inline void fill_list(PyObject* list, Py_ssize_t position, PyObject* item) { PyList_SetItem(list, position, item); }
inline double float_value(PyObject* number) { return PyFloat_AsDouble(number); }
SliceParts slice_parts(PyObject* slice);

#else

inline PyObject* tuple_item(PyObject* tuple, Py_ssize_t position) { return PyTuple_GET_ITEM(tuple, position); }
inline PyObject* list_item(PyObject* list, Py_ssize_t position) { return PyList_GET_ITEM(list, position); }
inline void fill_tuple(PyObject* tuple, Py_ssize_t position, PyObject* item) {
  PyTuple_SET_ITEM(tuple, position, item);
}
inline void fill_list(PyObject* list, Py_ssize_t position, PyObject* item) { PyList_SET_ITEM(list, position, item); }
inline double float_value(PyObject* number) { return PyFloat_AS_DOUBLE(number); }
inline SliceParts slice_parts(PyObject* slice) {
  const auto* parts = reinterpret_cast<PySliceObject*>(slice);
  return {parts->start, parts->stop, parts->step};
}

#endif

/// The name that Python's own messages give the type, such as `int` or `numpy.ndarray`.
std::string name_of_type(PyTypeObject* type);

/// A number that tells the frame's current instruction from the others of its code.
int instruction_of(PyFrameObject* frame);
/// Null for the outermost frame. The frame must be running.
PyFrameObject* caller_of(PyFrameObject* frame);

}  // namespace tenure::python
