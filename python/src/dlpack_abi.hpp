#pragma once

#include <cstdint>

// The binary layout of DLPack 1.0, and of the unversioned form before it.

namespace tenure::python::dlpack {

enum class DeviceType : std::int32_t {
  Cpu = 1,
  Cuda = 2,
  CudaPinnedHost = 3,
  Vulkan = 7,
  Other = 12,
  CudaManaged = 13
};

inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint64_t is_copied_flag = 2;

struct Description {
  void* data;
  DeviceType device_type;
  std::int32_t device_index;
  std::int32_t rank;
  std::uint8_t type_code;
  std::uint8_t bits;
  std::uint16_t lanes;
  std::int64_t* shape;
  /// In elements; null for row-major order.
  std::int64_t* strides;
  std::uint64_t offset_bytes;
};

/// A consumer renames the capsule when it takes over the duty to call `deleter`.
struct Legacy {
  static constexpr const char* capsule_name = "dltensor";
  static constexpr const char* used_capsule_name = "used_dltensor";

  Description description;
  void* context;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr const char* used_capsule_name = "used_dltensor_versioned";

  std::uint32_t major_version;
  std::uint32_t minor_version;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Description description;
};

static_assert(sizeof(Description) == 48 && sizeof(Legacy) == 64 && sizeof(Versioned) == 80);

}  // namespace tenure::python::dlpack
