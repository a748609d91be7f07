// DLPack's capsules, both ways. The Python part negotiates streams, devices and copies.

#include <nanobind/stl/vector.h>
#include <bit>
#include <type_traits>

#include "bindings.hpp"
#include "buffer.hpp"
#include "dlpack_abi.hpp"
#include "objects.hpp"
#include "tenure/creation.hpp"
#include "tenure/detail/dtype_table.hpp"
#include "tenure/detail/shared_memory.hpp"
#include "tenure/dtype_info.hpp"

namespace tenure::python {
namespace {

using namespace nb::literals;
using dlpack::DeviceType;

[[noreturn]] void refuse(const std::string& cause) { throw nb::buffer_error(("DLPack: " + cause).c_str()); }

std::uint8_t type_code_of(DType dtype) {
  const std::optional<int> code = detail::row_of(dtype).outside.dlpack;
  if (!code) refuse("it has no type for " + std::string(dtype_name(dtype)));
  return static_cast<std::uint8_t>(*code);
}

DeviceType device_type_of(const Device& device) {
  if (device.kind() == "cpu") return DeviceType::Cpu;
  if (device.kind() == "cuda") return DeviceType::Cuda;
  if (device.kind() == "vulkan") return DeviceType::Vulkan;
  return DeviceType::Other;
}

// Lending

template <class Managed>
struct Loan {
  Managed managed;
  SharedMemory memory;
};

/// The borrower calls this on any thread, with or without the GIL.
template <class Managed>
void end_loan(Managed* managed) {
  delete static_cast<Loan<Managed>*>(managed->context);
  if (holds_gil()) run_releases();
}

template <class Managed>
void destroy_capsule(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::capsule_name) == 0) return;
  end_loan(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::capsule_name)));
}

template <class Managed>
nb::object to_capsule(Managed header, const SharedMemory& shared) {
  auto loan = std::make_unique<Loan<Managed>>(Loan<Managed>{header, shared});
  SharedMemory& memory = loan->memory;
  loan->managed.context = loan.get();
  loan->managed.deleter = end_loan<Managed>;
  loan->managed.description = {.data = memory.data,
                               .device_type = device_type_of(memory.device),
                               .device_index = memory.device.index(),
                               .rank = static_cast<std::int32_t>(memory.shape.size()),
                               .type_code = type_code_of(memory.dtype),
                               .bits = static_cast<std::uint8_t>(itemsize(memory.dtype) * 8),
                               .lanes = 1,
                               .shape = memory.shape.begin(),
                               .strides = memory.strides.begin(),
                               .offset_bytes = 0};
  nb::object capsule = checked(PyCapsule_New(&loan->managed, Managed::capsule_name, destroy_capsule<Managed>));
  static_cast<void>(loan.release());  // NOLINT(bugprone-unused-return-value): the capsule owns it now.
  return capsule;
}

nb::object lend(nb::handle tensor, bool is_versioned, bool is_copy, bool may_be_written, bool on_host,
                nb::handle stream) {
  const Handle& x = to_handle(tensor, "__dlpack__");
  const Device device = x.is_automatic() ? Device("cpu") : x.device();
  // What is deleted has an error of its own.
  if (device_type_of(device) == DeviceType::Other && !x.is_deleted())
    refuse("memory on " + device.name() + " cannot be shared; ask for a copy on the CPU");
  type_code_of(x.dtype());
  const bool is_writable = x.is_writable() && may_be_written;
  if (!x.is_writable() && !is_versioned) refuse("a read-only tensor needs max_version=(1, 0), or copy=True");
  ShareOptions options{.on_host = on_host};
  if (!stream.is_none()) options.stream = nb::cast<std::uintptr_t>(stream);
  const SharedMemory memory = x.share(options);
  if (!is_versioned) return to_capsule(dlpack::Legacy{}, memory);
  dlpack::Versioned header{};
  header.major_version = 1;
  header.flags = (is_writable ? 0 : dlpack::read_only_flag) | (is_copy ? dlpack::is_copied_flag : 0);
  return to_capsule(header, memory);
}

// Borrowing

DType dtype_of(const dlpack::Description& description) {
  for (const DType dtype : all_dtypes()) {
    const bool matches =
        detail::row_of(dtype).outside.dlpack == description.type_code && itemsize(dtype) * 8 == description.bits;
    if (matches && description.lanes == 1) return dtype;
  }
  refuse("no dtype has the type code " + std::to_string(static_cast<int>(description.type_code)) + ", " +
         std::to_string(description.bits) + " bits and " + std::to_string(description.lanes) + " lanes");
}

std::optional<Device> find_device(DeviceType type, int index) {
  if (type == DeviceType::Cpu || type == DeviceType::CudaPinnedHost) return Device("cpu");
  if (type == DeviceType::Cuda || type == DeviceType::CudaManaged) return Device("cuda:" + std::to_string(index));
  if (type == DeviceType::Vulkan) return Device("vulkan:" + std::to_string(index));
  return std::nullopt;
}

SharedMemory memory_of(const dlpack::Description& description) {
  if (description.rank < 0 || description.rank > max_rank) {
    refuse("the rank " + std::to_string(description.rank) + " is over the limit of " + std::to_string(max_rank));
  }
  const std::optional<Device> device = find_device(description.device_type, description.device_index);
  if (!device) refuse("device type " + std::to_string(static_cast<int>(description.device_type)) + " is not supported");
  const auto rank = static_cast<std::size_t>(description.rank);
  const Shape shape(std::span<const std::int64_t>(description.shape, rank));
  return {.data = static_cast<std::byte*>(description.data) + description.offset_bytes,
          .dtype = dtype_of(description),
          .shape = shape,
          .strides = description.strides != nullptr ? Shape(std::span<const std::int64_t>(description.strides, rank))
                                                    : packed_strides(shape),
          .device = *device};
}

template <class Managed>
Handle from_capsule(nb::handle capsule, bool frozen) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::capsule_name));
  // A capsule without a version cannot say that its memory is read-only, as JAX's is. Frozen memory is never written.
  bool is_writable = frozen;
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    if (managed->major_version != 1) refuse("version " + std::to_string(managed->major_version) + " is not supported");
    is_writable = (managed->flags & dlpack::read_only_flag) == 0;
  }
  SharedMemory memory = memory_of(managed->description);
  memory.frozen = frozen;
  PyCapsule_SetName(capsule.ptr(), Managed::used_capsule_name);
  memory.owner = deferred_owner([managed] {
    if (managed->deleter != nullptr) managed->deleter(managed);
  });
  const Handle handle = Handle::following(from_shared_memory(memory));
  return is_writable ? handle : handle.read_only();
}

nb::object borrow(nb::handle capsule, bool frozen, nb::handle device) {
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::capsule_name) != 0) {
    return wrap_new(from_capsule<dlpack::Versioned>(capsule, frozen), to_device(device));
  }
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Legacy::capsule_name) != 0) {
    return wrap_new(from_capsule<dlpack::Legacy>(capsule, frozen), to_device(device));
  }
  refuse("__dlpack__ must give a capsule that was not used before");
}

/// For memory that an array interface describes. `owner` keeps it valid.
nb::object borrow_address(nb::object owner, std::uintptr_t address, DTypeObject dtype,
                          const std::vector<std::int64_t>& shape, const std::vector<std::int64_t>& strides,
                          const Device& device) {
  SharedMemory memory{std::bit_cast<void*>(address), dtype.dtype, shape, strides, device};
  memory.owner = deferred_owner([kept = owner.release()] { kept.dec_ref(); });
  return wrap(Handle::following(from_shared_memory(memory)));
}

template <class T>
nb::object or_none(const std::optional<T>& value) {
  return value ? nb::cast(*value) : nb::none();
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("_lend", lend, "x"_a, "is_versioned"_a, "is_copy"_a, "may_be_written"_a, "on_host"_a, "stream"_a.none())
      .def("_has_negative_strides", [](nb::handle x) { return to_handle(x, "tenure").has_negative_strides(); })
      .def("_borrow", borrow, "capsule"_a.none(), "frozen"_a, nb::arg().none())
      .def("_borrow_address", borrow_address)
      .def("_dlpack_device_type", [](const Device& device) { return static_cast<int>(device_type_of(device)); })
      .def("_dlpack_device", [](int type, int index) { return or_none(find_device(DeviceType{type}, index)); })
      .def("_native_stream", [](const Device& device) { return or_none(native_stream(device)); });
}

}  // namespace tenure::python
