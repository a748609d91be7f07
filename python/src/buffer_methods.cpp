// What the tensor's methods in _buffers.py call.

#include <nanobind/ndarray.h>

#include "bindings.hpp"
#include "objects.hpp"
#include "tenure/buffer.hpp"

namespace tenure::python {
namespace {

nb::object plugin_info_of(const PluginBufferInfo& info) {
  nb::list tiles;
  for (const Shape& tile : info.tiles) tiles.append(wrap(tile));
  return nb::make_tuple(wrap(info.element_type), wrap(info.dimensions), wrap(info.unpadded_dimensions),
                        wrap(info.dynamic_axes), wrap(info.minor_to_major), nb::tuple(tiles), wrap(info.byte_strides),
                        info.size_on_device_bytes, wrap(info.memory_kind), info.is_on_cpu);
}

nb::tuple info_of(nb::handle x) {
  const BufferInfo info = buffer_info(to_handle(x, "tenure").value());
  return nb::make_tuple(info.device, wrap(memory_space_name(info.memory_space)), wrap(info.strides), info.size_bytes,
                        info.is_resident, info.allocation_id ? nb::cast(*info.allocation_id) : nb::none(),
                        info.producer.empty() ? nb::none() : nb::object(wrap(info.producer)),
                        info.plugin ? plugin_info_of(*info.plugin) : nb::none());
}

/// A read-only array of its bytes.
nb::ndarray<nb::numpy, const std::uint8_t> host_copy_of(nb::handle x) {
  auto copy = std::make_unique<HostCopy>(to_host(to_handle(x, "tenure").value()));
  const nb::capsule owner(copy.get(), [](void* held) noexcept { delete static_cast<HostCopy*>(held); });
  const std::span<const std::byte> bytes = copy.release()->bytes;
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), {bytes.size()}, owner};
}

void delete_tensor(nb::handle x) {
  to_handle(x, "tenure").delete_();
  run_releases();
}

}  // namespace

void bind_buffers(nb::module_& module) {
  module.def("_buffer_info", info_of)
      .def("_host_copy", host_copy_of)
      .def("_copy_to_host_async", [](nb::handle x) { return copy_to_host_async(to_handle(x, "tenure").value()); })
      .def("_ready_event", [](nb::handle x) { return ready_event(to_handle(x, "tenure").value()); })
      .def("_delete", delete_tensor)
      .def("_is_deleted", [](nb::handle x) { return to_handle(x, "tenure").is_deleted(); });
}

}  // namespace tenure::python
