#include "boundary.hpp"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <new>

#include "tenure/detail/automatic.hpp"
#include "tenure/detail/dry_run.hpp"
#include "tenure/detail/waiting.hpp"
#include "tenure/error.hpp"

namespace tenure::python {
namespace {

/// A signal handler has raised. Its exception is set on this thread already.
struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted by a signal"; }
};

void* release_gil() { return holds_gil() ? PyEval_SaveThread() : nullptr; }

/// An interpreter that is exiting unwinds its daemon threads. Through a destructor that would abort the process.
[[noreturn]] void sleep_until_exit() {
  while (true) ::pause();
}

void take_gil(void* state) {
  if (state == nullptr) return;
  try {
    PyEval_RestoreThread(static_cast<PyThreadState*>(state));
  } catch (...) {
    sleep_until_exit();
  }
}

void poll_signals(void* state) {
  if (state == nullptr) return;
  take_gil(state);
  const bool has_raised = PyErr_CheckSignals() != 0;
  PyEval_SaveThread();
  if (has_raised) throw Interrupted();
}

/// A message may quote a path, which need not be UTF-8.
void set_error(PyObject* type, const std::exception& error) {
  const auto size_bytes = static_cast<Py_ssize_t>(std::strlen(error.what()));
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), size_bytes, "backslashreplace"));
  if (message.is_valid()) PyErr_SetObject(type, message.ptr());
}

/// NumPy's own, which is a ValueError, if NumPy is loaded.
PyObject* axis_error_type() {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.exceptions");
  PyObject* type = module != nullptr && PyModule_Check(module)
                       ? PyDict_GetItemString(PyModule_GetDict(module), "AxisError")
                       : nullptr;
  return type != nullptr ? type : PyExc_ValueError;
}

/// Any other exception passes through.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted& error) {
    if (PyErr_Occurred() == nullptr) set_error(PyExc_KeyboardInterrupt, error);
  } catch (const DryRunEnd& error) {
    set_error(dry_run_end_type(), error);
  } catch (const AxisError& error) {
    set_error(axis_error_type(), error);
  } catch (const LinAlgError& error) {
    set_error(call_python("tenure._linalg", "error_type").ptr(), error);
  } catch (const ValueError& error) {
    set_error(PyExc_ValueError, error);
  } catch (const TypeError& error) {
    set_error(PyExc_TypeError, error);
  } catch (const IndexError& error) {
    set_error(PyExc_IndexError, error);
  } catch (const OverflowError& error) {
    set_error(PyExc_OverflowError, error);
  } catch (const MemoryError& error) {
    set_error(PyExc_MemoryError, error);
  } catch (const FileError& error) {
    set_error(PyExc_OSError, error);
  } catch (const Error& error) {
    set_error(PyExc_RuntimeError, error);
  }
}

struct Release {
  std::function<void()> run;
  Release* next = nullptr;
};

/// A list without a lock, so that a fork at any moment leaves it usable.
std::atomic<Release*> pending_releases = nullptr;

void defer(Release* release) {
  release->next = pending_releases.load();
  while (!pending_releases.compare_exchange_weak(release->next, release)) {
  }
}

}  // namespace

void connect_interpreter() {
  nb::register_exception_translator(translate);
  set_wait_hooks({.begin = release_gil, .end = take_gil, .poll = poll_signals});
  Py_AtExit(stop_other_threads);
  call_python("os", "register_at_fork", nb::arg("before") = nb::cpp_function(begin_fork),
              nb::arg("after_in_parent") = nb::cpp_function(end_fork));
  // What is registered later runs earlier.
  call_python("os", "register_at_fork", nb::arg("before") = nb::cpp_function(detail::keep_automatic_arrays_on_host),
              nb::arg("after_in_parent") = nb::cpp_function(detail::let_automatic_arrays_move),
              nb::arg("after_in_child") = nb::cpp_function(detail::let_automatic_arrays_move));
}

PyObject* dry_run_end_type() {
  static PyObject* const type = PyErr_NewException("tenure.DryRunEnd", PyExc_BaseException, nullptr);
  return type;
}

nb::object call_user_function(nb::handle function, nb::handle argument) {
  PyObject* result = nullptr;
  try {
    result = PyObject_CallFunctionObjArgs(function.ptr(), argument.ptr(), nullptr);
  } catch (...) {
    sleep_until_exit();
  }
  return checked(result);
}

void set_python_error() noexcept {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError, "out of host memory");
  } catch (const std::length_error&) {
    PyErr_SetString(PyExc_MemoryError, "out of host memory");
  } catch (const std::exception& error) {
    set_error(PyExc_RuntimeError, error);
  }
}

std::shared_ptr<const void> deferred_owner(std::function<void()> release) {
  return std::shared_ptr<Release>(new Release{std::move(release)}, defer);
}

void run_releases() noexcept {
  if (pending_releases.load(std::memory_order_relaxed) == nullptr) return;
  const nb::error_scope keeps_current_error;
  for (Release* next = pending_releases.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Release> release(next);
    next = release->next;
    release->run();
  }
}

}  // namespace tenure::python
