// What NumPy has only as methods of an array. In C++, `item` and `to_device` are members of Tensor too.

#include "base/device_name.hpp"
#include "base/error.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/bits.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::functions {
namespace {

Tensor python_flatten(const Tensor& x) { return reshape(x, {x.size()}); }

Handle python_to_device(const Handle& x, const Device& device, const Given<"None">& stream, const std::string& space,
                        bool blocking) {
  if (!stream.is_none()) fail<ValueError>("to_device: stream must be None");
  const CopyOptions options{memory_space_from_name(space), blocking};
  const Tensor moved = x.value().to_device(device, options);
  // A part that was there already must not become a pending copy, which would be in the device's own memory.
  return options.memory_space == MemorySpace::Device ? Handle(moved) : Handle::following(moved);
}

Handle python_view(const Handle& x, std::optional<DType> dtype) {
  const Handle view = x.reinterpreted(dtype.value_or(x.dtype()));
  return x.is_scalar() ? Handle(view.value()) : view;
}

Number python_item(const Tensor& x) {
  if (x.size() != 1) fail<ValueError>("item: x must have one element, but its shape is {}", to_string(x.shape()));
  return read_numbers(x)[0];
}

}  // namespace

Entries method_entries() {
  return {
      method_only(row("flatten", python_flatten, "x, /", "A new tensor with the elements on one axis.")),
      method_only(row("view", python_view, "x, /, dtype=None",
                      "A view of the same bytes as another dtype. If its size differs, so does the last extent.")),
      method_only(row("byteswap", byteswap, "x, /", "Each number with its bytes reversed.")),
      method_only(row("item", python_item, "x, /", "The only element, as a number on the host.")),
      method_only(row("to_device", python_to_device,
                      "x, device, /, *, stream=None, memory_space='device', blocking=True",
                      "A copy on a device. That of a tensor which is there already costs nothing.")),
  };
}

}  // namespace tenure::functions
