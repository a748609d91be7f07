#include "tenure/tensor.hpp"

#include <cstring>

#include "base/error.hpp"
#include "ops/support.hpp"
#include "schedule/evaluate.hpp"
#include "tenure/creation.hpp"

namespace tenure {
namespace {

class MemorySink final : public runtime::ByteSink {
 public:
  explicit MemorySink(void* destination) : next_(static_cast<std::byte*>(destination)) {}

  void write(std::span<const std::byte> bytes) override {
    std::memcpy(next_, bytes.data(), bytes.size());
    next_ += bytes.size();
  }

 private:
  std::byte* next_;
};

}  // namespace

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
  MemorySink sink(destination);
  schedule::read(node_, sink);
}

}  // namespace tenure
