#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <string>

#include "object_parts.hpp"

// What crosses between the interpreter and the library besides values: errors, the GIL, and borrowed memory.

namespace tenure::python {

namespace nb = nanobind;

/// Makes the library's errors Python's own, and lets it release the GIL and answer signals while it waits.
void connect_interpreter();

inline bool holds_gil() {
#ifdef Py_LIMITED_API
  // From Python 3.12 on, a thread has a current state only while it holds the GIL.
  return Py_IsInitialized() != 0 && PyThreadState_GetDict() != nullptr;
#else
  return Py_IsInitialized() != 0 && PyGILState_Check() != 0;
#endif
}

/// What a DryRunEnd becomes. Like KeyboardInterrupt, it passes a job's `except Exception`.
PyObject* dry_run_end_type();

/// Safe in a daemon thread, even if the interpreter exits meanwhile. Throws `nb::python_error`.
nb::object call_user_function(nb::handle function, nb::handle argument);

/// Call it in a catch block.
void set_python_error() noexcept;

/// An owner for memory that Python lends. `release` may run any Python code, but the library drops owners without the
/// GIL and under its own locks. So it only runs later, in `run_releases`.
std::shared_ptr<const void> deferred_owner(std::function<void()> release);
/// Needs the GIL.
void run_releases() noexcept;

/// Runs a function that CPython calls directly. An exception becomes a Python error and the result `failure`.
template <class Result, class Body>
Result guarded(Result failure, const Body& body) noexcept {
  try {
    const Result result = body();
    run_releases();
    return result;
  } catch (...) {
    set_python_error();
    return failure;
  }
}

/// The same for a body that gives an object.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  return guarded<PyObject*>(nullptr, [&] { return body().release().ptr(); });
}

/// Takes the new reference that a function of CPython gave, or throws the error that it set.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Calls a function of the package's Python part.
template <class... Arguments>
nb::object call_python(const char* module, const char* function, Arguments&&... arguments) {
  return nb::module_::import_(module).attr(function)(std::forward<Arguments>(arguments)...);
}

}  // namespace tenure::python
