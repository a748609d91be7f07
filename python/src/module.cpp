#include "bindings.hpp"
#include "objects.hpp"
#include "tenure/version.hpp"

NB_MODULE(_core, module) {
  namespace python = tenure::python;
  // The dtypes live as long as the process.
  nanobind::set_leak_warnings(false);
  python::connect_interpreter();
  python::bind_dtypes_and_devices(module);
  python::bind_tensor(module);
  python::bind_items(module);
  python::bind_layout(module);
  python::bind_functions(module);
  python::bind_runtime(module);
  python::bind_files(module);
  python::bind_streams(module);
  python::bind_buffers(module);
  python::bind_dlpack(module);
  python::bind_kernels(module);
  python::bind_pjrt(module);
  python::bind_source_lines(module);
  module.attr("_version") = python::wrap(tenure::version());
}
