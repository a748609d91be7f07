#include "library/lang/binding.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "library/core/scalars.hpp"

namespace tenure::lang {
namespace {

/// Throws unless there are one to three extents, each at least `least`, whose product fits 31 bits.
void check_extents(const KernelOptions& options, std::string_view what, const Shape& extents, std::int64_t least) {
  constexpr std::int64_t limit = std::numeric_limits<std::int32_t>::max();
  if (extents.empty() || extents.size() > 3 || std::ranges::min(extents) < least) {
    fail<ValueError>("{}: {} must be one to three numbers of at least {}, not {}", title_of(options), what, least,
                     to_string(extents));
  }
  double count = 1;
  for (const std::int64_t extent : extents) count *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  if (count > limit) fail<ValueError>("{}: {} {} are more than {}", title_of(options), what, to_string(extents), limit);
}

bool is_narrow(const Shape& shape, const ir::Layout& layout) {
  double reach = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > max_narrow_reach) return false;
    reach += static_cast<double>(std::max<std::int64_t>(shape[axis] - 1, 0)) *
             std::abs(static_cast<double>(layout.stride(axis)));
  }
  return reach <= max_narrow_reach;
}

}  // namespace

ir::Layout layout_of(const detail::Argument& argument) {
  const graph::Node& node = *core::node_of(*argument.value.tensor());
  ir::Layout layout = argument.is_output ? ir::packed_layout(node.shape()) : graph::layout_of(node);
  // The stride of an axis that is never stepped along does not matter. Use 1, the commonest, to avoid another
  // specialisation.
  if (!node.shape().empty() && (node.shape().back() == 1 || node.size == 0))
    layout.set_stride(node.shape().size() - 1, 1);
  return layout;
}

ArgumentClass class_of(const detail::Argument& argument) {
  if (const Scalar* number = argument.value.scalar())
    return {.dtype = argument.dtype.value_or(core::natural_dtype(*number)), .is_weak = !argument.dtype};
  const Tensor& tensor = *argument.value.tensor();
  const ir::Layout layout = layout_of(argument);
  ArgumentClass result{.dtype = tensor.dtype(),
                       .rank = tensor.ndim(),
                       .is_output = argument.is_output,
                       .has_aligned_rows = layout.offset % 4 == 0,
                       .is_narrow = is_narrow(tensor.shape(), layout)};
  const std::size_t rank = tensor.shape().size();
  const bool has_packed_rows = rank != 0 && layout.stride(rank - 1) == 1;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (has_packed_rows ? axis + 1 == rank : layout.stride(axis) == 1) result.unit_axes |= axis_bit(axis);
    if (axis + 1 == rank ? !has_packed_rows : layout.stride(axis) % 4 != 0) result.has_aligned_rows = false;
  }
  return result;
}

std::string title_of(const KernelOptions& options) {
  return options.name.empty() ? "kernel" : formatted("kernel '{}'", options.name);
}

std::string title_of(const KernelOptions& options, const detail::Argument& argument) {
  return argument.position < options.parameters.size() ? formatted("'{}'", options.parameters[argument.position])
                                                       : formatted("argument {}", argument.position + 1);
}

runtime::Context& check_call(const KernelOptions& options, const Grid& grid,
                             const std::vector<detail::Argument>& arguments) {
  check_extents(options, "groups", grid.groups, 0);
  check_extents(options, "items", grid.items, 1);
  const auto output = std::ranges::find(arguments, true, &detail::Argument::is_output);
  if (output == arguments.end()) fail<TypeError>("{}: no parameter is an Output", title_of(options));
  const Tensor& first = *output->value.tensor();
  if (!core::context_of(first).properties().runs_kernels) {
    fail<DeviceError>("{}: {} runs only StableHLO, and no kernel of your own; use cpu, cuda or vulkan",
                      title_of(options), first.device().name());
  }
  for (const detail::Argument& argument : arguments) {
    const Tensor* tensor = argument.value.tensor();
    if (tensor != nullptr && &core::context_of(*tensor) != &core::context_of(first))
      core::check_same_device(title_of(options), *tensor, first);
  }
  return core::context_of(first);
}

}  // namespace tenure::lang
