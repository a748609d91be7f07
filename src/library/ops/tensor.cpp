#include "tenure/tensor.hpp"

#include <utility>

#include "base/error.hpp"
#include "engine/evaluation/read_back.hpp"
#include "library/ops/support.hpp"
#include "runtime/memory/host_memory.hpp"
#include "tenure/field.hpp"

namespace tenure {

const graph::Node& Tensor::node() const {
  if (!node_) core::fail_without_value();
  return *node_;
}

const Shape& Tensor::shape() const { return node().shape(); }
DType Tensor::dtype() const { return node().dtype(); }
Device Tensor::device() const { return node().context.device(); }
int Tensor::ndim() const { return static_cast<int>(shape().size()); }
std::int64_t Tensor::size() const { return node().size; }

MemorySpace Tensor::memory_space() const { return graph::base_of(core::node_of(*this))->space; }
bool Tensor::is_deleted() const { return node().is_deleted; }

void Tensor::delete_() & {
  if (is_deleted()) return;
  const graph::NodePtr node = std::exchange(node_, graph::make_deleted(*node_));
  try {
    engine::evaluate_readers_of(graph::base_of(node));
  } catch (const Error&) {
    // They stay pending, and whoever reads one gets the error.
  }
}

void Tensor::to_bytes(std::span<std::byte> destination) const {
  if (destination.size() != byte_size(shape(), dtype())) {
    fail<ValueError>("to_bytes: the tensor has {} bytes, and the destination {}", byte_size(shape(), dtype()),
                     destination.size());
  }
  read_into(destination.data());
}

void Tensor::check_read(DType wanted, bool single) const {
  const std::string_view operation = single ? "item" : "to_vector";
  if (wanted != dtype()) {
    fail<TypeError>("{}: asked for {}, but the tensor is {}; convert it with astype", operation, dtype_name(wanted),
                    dtype_name(dtype()));
  }
  if (single && size() != 1)
    fail<ValueError>("item: the tensor must have one element, but its shape is {}", to_string(shape()));
}

void Tensor::read_into(void* destination) const {
  const engine::Elements elements = engine::read_back(core::node_of(canonical(*this)));
  runtime::copy_on_host(destination, elements.place.bytes());
}

}  // namespace tenure
