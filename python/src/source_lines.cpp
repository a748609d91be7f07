// Tells the library which line of the user's program is running, and gives the Python part the profile by line.

#include "tenure/detail/source_lines.hpp"

#include <array>
#include <string>

#include "bindings.hpp"
#include "objects.hpp"

// After Python.h, which it needs.
#include <frameobject.h>

namespace tenure::python {
namespace {

/// The line of one instruction. The entry holds its code, so that no other code gets that address.
struct KnownLine {
  PyObject* code = nullptr;
  int instruction = 0;
  /// Null within the package.
  const SourceLine* line = nullptr;
};

/// The GIL guards these. A function's instructions take consecutive places, and a long loop has several thousand.
std::array<KnownLine, 16384> known_lines;
std::string package_folder;

const SourceLine* look_up_line(PyFrameObject* frame, PyObject* code) {
  const nb::error_scope keeps_current_error;
  const nb::object name = nb::steal(PyObject_GetAttrString(code, "co_filename"));
  if (!name.is_valid()) return nullptr;
  const nb::object path = nb::steal(PyUnicode_AsEncodedString(name.ptr(), "utf-8", "backslashreplace"));
  if (!path.is_valid()) return nullptr;
  const std::string_view file = PyBytes_AsString(path.ptr());
  return file.starts_with(package_folder) ? nullptr : find_source_line(file, PyFrame_GetLineNumber(frame));
}

const SourceLine* line_of(PyFrameObject* frame) {
  // The frame keeps it alive.
  auto* code = reinterpret_cast<PyObject*>(PyFrame_GetCode(frame));
  Py_DECREF(code);
  const int instruction = instruction_of(frame);
  const std::size_t place =
      (reinterpret_cast<std::uintptr_t>(code) >> 4) * 37 + static_cast<std::size_t>(instruction) / 2;
  KnownLine& known = known_lines[place % known_lines.size()];
  if (known.code == code && known.instruction == instruction) return known.line;
  // Freeing code can run callbacks, and the library may be holding a lock.
  if (known.code != nullptr) deferred_owner([evicted = known.code] { Py_DECREF(evicted); });
  Py_INCREF(code);
  known = {code, instruction, look_up_line(frame, code)};
  return known.line;
}

/// The innermost line outside the package. While the thread has released the GIL, it is still on its latest line.
const SourceLine* running_line() {
  static constinit thread_local const SourceLine* latest = nullptr;
  if (!holds_gil()) return latest;
  // Asking for a frame may allocate its object, which must not start a collection here.
  const bool was_collecting = PyGC_Disable() != 0;
  const SourceLine* line = nullptr;
  PyFrameObject* frame = PyEval_GetFrame();
  while (frame != nullptr && (line = line_of(frame)) == nullptr) frame = caller_of(frame);
  if (was_collecting) PyGC_Enable();
  return latest = line;
}

nb::list stop_profile() {
  nb::list rows;
  for (const auto& [line, cost] : stop_line_profile()) {
    rows.append(nb::make_tuple(wrap(std::string_view(line != nullptr ? line->file : "")),
                               line != nullptr ? line->number : 0, cost.kernel_seconds, cost.compile_seconds,
                               cost.transfer_seconds, cost.launches, cost.compiles, cost.uploaded_bytes,
                               cost.downloaded_bytes, cost.moves));
  }
  return rows;
}

}  // namespace

void bind_source_lines(nb::module_& module) {
  module
      .def("_name_lines_outside",
           [](const nb::bytes& folder) {
             package_folder = {folder.c_str(), folder.size()};
             set_source_line_hook(running_line);
           })
      .def("_start_line_profile", start_line_profile)
      .def("_stop_line_profile", stop_profile);
}

}  // namespace tenure::python
