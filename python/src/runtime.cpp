// Evaluation, devices, counters, traces and raw bytes. What is private has a wrapper in the Python part.

#include "bindings.hpp"
#include "buffer.hpp"
#include "builtins.hpp"
#include "objects.hpp"
#include "tenure/creation.hpp"
#include "tenure/detail/dry_run.hpp"
#include "tenure/detail/process.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/error.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/memory.hpp"
#include "tenure/placement.hpp"
#include "tenure/trace.hpp"

namespace tenure::python {
namespace {

using namespace nb::literals;

std::vector<Tensor> to_tensors(const Call& call, const std::string& function) {
  if (call.keywords.is_valid() && nb::len(call.keywords) > 0) throw TypeError(function + " takes no keywords");
  std::vector<Tensor> tensors;
  tensors.reserve(call.arguments.size());
  for (PyObject* argument : call.arguments) tensors.push_back(to_handle(argument, function).value());
  return tensors;
}

nb::object call_eval(const Call& call) {
  eval(to_tensors(call, "eval"));
  return nb::none();
}

nb::object call_explain(const Call& call) { return wrap(explain(to_tensors(call, "explain"))); }

nb::list list_devices() {
  nb::list list;
  for (const Device& device : devices()) list.append(device);
  return list;
}

nb::list dtype_names_of(const Device& device) {
  nb::list names;
  for (const DType dtype : dtypes_of(device)) names.append(wrap(dtype_name(dtype)));
  return names;
}

nb::dict read_stats(nb::handle device) {
  nb::dict counters;
  for (const auto& [name, count] : stats(to_device(device)).items()) counters[wrap(name)] = count;
  return counters;
}

void limit_memory(nb::handle limit, nb::handle device) {
  std::optional<std::uint64_t> limit_bytes;
  if (!limit.is_none())
    limit_bytes = nb::isinstance<nb::str>(limit) ? parse_size(text_of(limit)) : nb::cast<std::uint64_t>(limit);
  set_memory_limit(limit_bytes, to_device(device));
}

nb::dict measure(const Device& device) {
  const DeviceProfile measured = profile(device);
  nb::dict figures;
  figures["device"] = wrap(measured.device);
  figures["description"] = wrap(measured.description);
  figures["driver"] = wrap(measured.driver);
  for (const auto& [name, value] : measured.items()) figures[wrap(name)] = value;
  return figures;
}

nb::tuple place(const nb::callable& job) {
  const Placement placement = choose_device([&](const Device& dry_run_device) {
    try {
      call_user_function(job, nb::cast(Device(dry_run_device)));
    } catch (const nb::python_error& error) {
      if (error.matches(dry_run_end_type())) throw DryRunEnd();
      if (!error.matches(PyExc_Exception)) throw;
      throw Error(nb::repr(error.value()).c_str());
    }
  });
  return nb::make_tuple(placement.device, wrap(placement.reasons));
}

std::string to_path(const nb::bytes& path) { return {path.c_str(), path.size()}; }

void read_into(nb::handle x, nb::handle destination) {
  const Buffer buffer(destination, PyBUF_WRITABLE);
  to_handle(x, "tenure").value().to_bytes(buffer.bytes());
}

nb::object from_buffer(nb::handle source, const DTypeObject& dtype, const nb::tuple& extents, nb::handle device) {
  const Buffer buffer(source, PyBUF_SIMPLE);
  Shape shape;
  for (const nb::handle extent : extents) shape.push_back(nb::cast<std::int64_t>(extent));
  const std::optional<Device> asked = to_device(device);
  return wrap_new(Handle(from_bytes(buffer.bytes(), dtype.dtype, shape, {.device = asked})), asked);
}

}  // namespace

void bind_runtime(nb::module_& module) {
  define_function(
      module, "tenure",
      {"eval", "*tensors", "Starts the pending work of the tensors. Together they can share kernels.", call_eval});
  define_function(module, "tenure",
                  {"explain", "*tensors", "The kernels that eval would run, as text. It runs nothing.", call_explain});
  nb::class_<Trace>(module, "_Trace")
      .def("__init__",
           [](Trace* self, const nb::bytes& path, bool overwrite) { new (self) Trace(to_path(path), {overwrite}); })
      .def("finish", &Trace::finish);
  module.def("_devices", list_devices)
      .def("_offer_wheel_folder",
           [](const nb::bytes& path) {
             offer_wheel_folder({path.c_str(), path.size()});
           })
      .def("_dtype_names", dtype_names_of)
      .def("_default_device", default_device)
      .def("_use_automatic_default", detail::use_automatic_default)
      .def("_set_automatic_default_of_thread", detail::set_automatic_default_of_thread)
      .def(
          "_synchronize",
          [](nb::handle device) {
            synchronize(to_device(device));
            run_releases();
          },
          "device"_a.none())
      .def("_stats", read_stats, "device"_a.none())
      .def(
          "_reset_stats", [](nb::handle device) { reset_stats(to_device(device)); }, "device"_a.none())
      .def("_set_memory_limit", limit_memory, "limit"_a.none(), "device"_a.none())
      .def("_profile", measure)
      .def("_choose_device", place)
      .def("_read_into", read_into)
      .def("_from_buffer", from_buffer)
      .def(
          "_share_buffer",
          [](nb::handle object, nb::handle device) { return wrap_new(share_buffer(object), to_device(device)); },
          "source"_a, "device"_a.none());
}

}  // namespace tenure::python
