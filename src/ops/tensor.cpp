#include "tenure/tensor.hpp"

#include "base/error.hpp"
#include "ops/support.hpp"
#include "schedule/evaluate.hpp"
#include "tenure/creation.hpp"

namespace tenure {

const Shape& Tensor::shape() const { return node_->shape(); }
DType Tensor::dtype() const { return node_->dtype(); }
Device Tensor::device() const { return node_->context.device(); }
int Tensor::ndim() const { return static_cast<int>(shape().size()); }
std::int64_t Tensor::size() const { return node_->size; }

Tensor Tensor::to_device(const Device& target) const {
  if (target == device()) return *this;
  std::vector<std::byte> bytes(byte_size(shape(), dtype()));
  read_into(bytes.data());
  return from_bytes(bytes, dtype(), shape(), {.device = target});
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
  runtime::MemorySink sink(destination);
  schedule::read(node_, sink);
}

}  // namespace tenure
