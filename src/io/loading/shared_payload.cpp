#include "io/loading/shared_payload.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "io/loading/payload_source.hpp"
#include "runtime/memory/file_mapping.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/sharing.hpp"

namespace tenure::io {
namespace {

constexpr std::string_view rewrite_it = "load a copy, or rewrite the file with 'tenure convert'";

/// The device lets go of the pages before they are unmapped.
struct SharedFile {
  SharedFile(const runtime::FilePlace& place, std::size_t size_bytes) : mapping(place, size_bytes, false) {}

  runtime::FileMapping mapping;
  runtime::SharedPages pages;
};

[[noreturn]] void refuse(const Member& member, std::string_view cause, std::string_view remedy) {
  reject_member(member, formatted("it cannot be shared: {}; {}", cause, remedy));
}

bool are_plain_bools(std::span<const std::byte> bytes) {
  std::byte all{};
  for (const std::byte byte : bytes) all |= byte;
  return all <= std::byte{1};
}

}  // namespace

void check_shareable(const Member& member, const Payload& payload) {
  const ArrayHeader& array = payload.array;
  const std::size_t element_bytes = itemsize(array.dtype);
  if (element_count(array.shape) == 0) return;
  if (payload.grid) refuse(member, "it is not stored in one run of bytes", rewrite_it);
  if (payload.deflated) refuse(member, "it is compressed", rewrite_it);
  if (array.byte_order != std::endian::native && element_bytes > 1)
    refuse(member, "its byte order is not the host's", rewrite_it);
  if (payload.start_bytes % element_bytes != 0) {
    refuse(member,
           formatted("its data starts at byte {}, and {} needs an alignment of {}", payload.start_bytes,
                     dtype_name(array.dtype), element_bytes),
           rewrite_it);
  }
}

Tensor share_payload(const Member& member, const Payload& payload, const Shape& shape, runtime::Context& context) {
  const runtime::WaitScope scope;
  runtime::may_block();
  const DType dtype = payload.array.dtype;
  std::shared_ptr<SharedFile> file;
  member.file->with_descriptor([&](int descriptor) {
    file = std::make_shared<SharedFile>(runtime::FilePlace{descriptor, payload.start_bytes}, byte_size(shape, dtype));
    if (file->mapping.pages.empty())
      refuse(member, "mapping it failed: " + std::generic_category().message(errno), "load a copy");
  });
  const runtime::FileMapping& mapping = file->mapping;
  if (dtype == bool_ && !are_plain_bools(mapping.wanted)) refuse(member, "it has bools other than 0 and 1", rewrite_it);
  try {
    file->pages = context.backend().share(mapping.pages);
  } catch (const Error& error) {
    refuse(member, formatted("on {}, {}", context.device().name(), error.what()), "load a copy, or share it on cpu");
  }
  const runtime::Address address = file->pages.address + (mapping.wanted.data() - mapping.pages.data());
  return from_pointer(runtime::host_pointer(address), dtype, shape,
                      {.device = context.device(), .deleter = [file](void* /*data*/) {}, .frozen = true});
}

}  // namespace tenure::io
