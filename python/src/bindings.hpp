#pragma once

#include <vector>

#include "boundary.hpp"

// The parts of the module, one a file.

namespace tenure::python {

void bind_dtypes_and_devices(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_items(nb::module_& module);
void bind_layout(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_files(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_buffers(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_source_lines(nb::module_& module);
void bind_pjrt(nb::module_& module);

std::vector<PyType_Slot> operator_slots();
std::vector<PyType_Slot> item_slots();

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace tenure::python
