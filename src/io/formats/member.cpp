#include "io/formats/member.hpp"

#include "base/error.hpp"

namespace tenure::io {

void check_stated_shape(const Shape& shape) try {
  if (shape.size() > max_rank) fail<BadContent>("its rank is over the limit of {}", max_rank);
  check_shape("the header is corrupt", shape);
} catch (const ValueError& error) {
  throw BadContent(error.what());
}

std::uint64_t stated_bytes(const Shape& shape, std::uint64_t element_bytes) {
  check_stated_shape(shape);
  std::uint64_t size_bytes = 0;
  if (__builtin_mul_overflow(static_cast<std::uint64_t>(element_count(shape)), element_bytes, &size_bytes) ||
      size_bytes >> 58 != 0)
    fail<BadContent>("the header is corrupt: the size of shape {} overflows", to_string(shape));
  return size_bytes;
}

StridedView view_in_order(const Shape& stored, const Shape& axes) {
  StridedView view{stored, stored};
  std::int64_t stride = 1;
  for (std::size_t place = stored.size(); place-- > 0; stride *= stored[place]) {
    const auto axis = static_cast<std::size_t>(axes[place]);
    view.shape[axis] = stored[place];
    view.strides[axis] = stride;
  }
  return view;
}

}  // namespace tenure::io
