#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The part of the PJRT C API that Tenure uses, as of version 0.81. Each PJRT function takes one struct, which starts
// with a Header. Here a function is declared as the rest of that struct, together with its index in the plugin's
// function table.

namespace tenure::pjrt::abi {

struct Error;
struct Event;
struct Client;
struct Device;
struct Description;
struct Memory;
struct Buffer;
struct Executable;
struct LoadedExecutable;

struct Header {
  std::size_t struct_size = 0;
  void* extension = nullptr;
};

/// The table of functions follows it, as far as `header.struct_size` reaches.
struct Api {
  Header header;
  Header version_header;
  int major_version;
  int minor_version;
};

/// Plugins give a string as its address and size.
struct Text {
  const char* data = nullptr;
  std::size_t size = 0;
};

template <class T>
struct List {
  const T* data = nullptr;
  std::size_t size = 0;

  const T* begin() const { return data; }
  const T* end() const { return data + size; }
};

/// Abseil's status codes.
enum class Code : int { Unknown = 2, InvalidArgument = 3, ResourceExhausted = 8, Unimplemented = 12 };

struct NamedValue {
  enum class Kind : int { String, Int64, Int64List, Float, Bool };

  Header header{sizeof(NamedValue)};
  Text name = {};
  Kind kind = Kind::String;
  union {
    const char* string;
    std::int64_t integer;
    const std::int64_t* integers;
    float real;
    bool truth;
  } value = {};
  std::size_t size = 1;
};

struct Program {
  Text code = {};
  Text format = {};
};

struct MemoryLayout {
  struct Tiled {
    Header header;
    List<std::int64_t> minor_to_major;
    const std::int64_t* tile_extents;
    List<std::size_t> tile_ranks;
  };

  Header header{sizeof(MemoryLayout)};
  /// A strided layout has its strides, in bytes, in the place of `minor_to_major`.
  Tiled tiled{{sizeof(Tiled)}, {}, nullptr, {}};
  int is_strided = 0;
};

struct ExecuteOptions {
  std::array<std::size_t, 4> callbacks = {};
  int launch_id = 0;
  List<std::int64_t> non_donatable = {};
};

/// An argument struct as it is passed to a plugin. A newer plugin reads the trailing zeros as the defaults of the
/// fields that it has added, and an older one reads only the fields that it knows.
template <class Fields>
struct Padded {
  Header header{sizeof(Padded)};
  Fields fields;
  std::array<std::byte, 256> zeros = {};
};

struct Optional {
  std::int64_t value = 0;
  bool is_set = false;
};

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENURE_PJRT_FUNCTION(name, place, ...)          \
  struct name {                                         \
    static constexpr std::size_t slot = place;          \
    static constexpr const char* title = "PJRT_" #name; \
    __VA_ARGS__                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

// The fields with no default are a function's inputs.
TENURE_PJRT_FUNCTION(Error_Destroy, 0, Error* error;);
TENURE_PJRT_FUNCTION(Error_Message, 1, const Error* error; Text message = {};);
TENURE_PJRT_FUNCTION(Error_GetCode, 2, const Error* error; Code code = {};);
TENURE_PJRT_FUNCTION(Plugin_Initialize, 3, std::size_t nothing = 0;);
TENURE_PJRT_FUNCTION(Event_Destroy, 5, Event* event;);
TENURE_PJRT_FUNCTION(Event_Await, 8, Event* event;);
TENURE_PJRT_FUNCTION(Event_OnReady, 9, Event* event; void (*callback)(Error*, void*); void* context;);

TENURE_PJRT_FUNCTION(Client_Create, 10, List<NamedValue> options; std::array<void*, 4> callbacks = {};
                     Client* client = nullptr;);
TENURE_PJRT_FUNCTION(Client_PlatformName, 12, Client* client; Text name = {};);
TENURE_PJRT_FUNCTION(Client_PlatformVersion, 14, Client* client; Text version = {};);
TENURE_PJRT_FUNCTION(Client_AddressableDevices, 16, Client* client; List<Device*> devices = {};);
TENURE_PJRT_FUNCTION(Client_Compile, 20, Client* client; const Padded<Program>* program; Text options;
                     LoadedExecutable* executable = nullptr;);
TENURE_PJRT_FUNCTION(Client_BufferFromHostBuffer, 22, Client* client; const void* data; int type;
                     List<std::int64_t> extents; List<std::int64_t> byte_strides; int semantics; Device* device;
                     Memory* memory; MemoryLayout* layout = nullptr; Event* done_with_data = nullptr;
                     Buffer* buffer = nullptr;);

TENURE_PJRT_FUNCTION(DeviceDescription_Kind, 26, Description* description; Text kind = {};);
TENURE_PJRT_FUNCTION(DeviceDescription_ToString, 28, Description* description; Text text = {};);
TENURE_PJRT_FUNCTION(Device_GetDescription, 29, Device* device; Description* description = nullptr;);
TENURE_PJRT_FUNCTION(Device_AddressableMemories, 32, Device* device; List<Memory*> memories = {};);
TENURE_PJRT_FUNCTION(Device_DefaultMemory, 33, Device* device; Memory* memory = nullptr;);
TENURE_PJRT_FUNCTION(Device_MemoryStats, 34, Device* device; std::int64_t bytes_in_use = 0; Optional peak = {};
                     Optional allocations = {}; Optional largest = {}; Optional limit = {};);
TENURE_PJRT_FUNCTION(Memory_Kind, 36, Memory* memory; Text kind = {};);

TENURE_PJRT_FUNCTION(Executable_Destroy, 40, Executable* executable;);
TENURE_PJRT_FUNCTION(Executable_NumOutputs, 44, Executable* executable; std::size_t count = 0;);
TENURE_PJRT_FUNCTION(Executable_GetCostAnalysis, 46, Executable* executable; std::size_t count = 0;
                     const NamedValue* properties = nullptr;);
TENURE_PJRT_FUNCTION(Executable_OptimizedProgram, 48, Executable* executable; Padded<Program>* program;);
TENURE_PJRT_FUNCTION(Executable_Serialize, 49, Executable* executable; Text bytes = {}; void* owner = nullptr;
                     void (*release)(void*) = nullptr;);
TENURE_PJRT_FUNCTION(LoadedExecutable_Destroy, 50, LoadedExecutable* executable;);
TENURE_PJRT_FUNCTION(LoadedExecutable_GetExecutable, 51, LoadedExecutable* loaded; Executable* executable = nullptr;);
TENURE_PJRT_FUNCTION(LoadedExecutable_Execute, 55, LoadedExecutable* executable; Padded<ExecuteOptions>* options;
                     Buffer* const* const* arguments; std::size_t device_count; std::size_t argument_count;
                     Buffer** const* outputs; Event** done; Device* device;);
TENURE_PJRT_FUNCTION(Executable_DeserializeAndLoad, 56, Client* client; Text bytes;
                     LoadedExecutable* executable = nullptr;);
TENURE_PJRT_FUNCTION(Executable_OutputElementTypes, 90, Executable* executable; List<int> types = {};);
TENURE_PJRT_FUNCTION(Executable_OutputDimensions, 91, Executable* executable; std::size_t count = 0;
                     const std::int64_t* extents = nullptr; const std::size_t* ranks = nullptr;);

TENURE_PJRT_FUNCTION(Buffer_Destroy, 58, Buffer* buffer;);
TENURE_PJRT_FUNCTION(Buffer_ElementType, 59, Buffer* buffer; int type = 0;);
TENURE_PJRT_FUNCTION(Buffer_Dimensions, 60, Buffer* buffer; List<std::int64_t> extents = {};);
TENURE_PJRT_FUNCTION(Buffer_UnpaddedDimensions, 61, Buffer* buffer; List<std::int64_t> extents = {};);
TENURE_PJRT_FUNCTION(Buffer_DynamicDimensionIndices, 62, Buffer* buffer; List<std::size_t> axes = {};);
TENURE_PJRT_FUNCTION(Buffer_GetMemoryLayout, 63, Buffer* buffer; MemoryLayout layout = {};);
TENURE_PJRT_FUNCTION(Buffer_OnDeviceSizeInBytes, 64, Buffer* buffer; std::size_t size_bytes = 0;);
TENURE_PJRT_FUNCTION(Buffer_Memory, 66, Buffer* buffer; Memory* memory = nullptr;);
TENURE_PJRT_FUNCTION(Buffer_ToHostBuffer, 70, Buffer* buffer; MemoryLayout* layout; void* destination;
                     std::size_t size_bytes; Event* done = nullptr;);
TENURE_PJRT_FUNCTION(Buffer_IsOnCpu, 71, Buffer* buffer; bool is_on_cpu = false;);
TENURE_PJRT_FUNCTION(Buffer_ReadyEvent, 72, Buffer* buffer; Event* event = nullptr;);
TENURE_PJRT_FUNCTION(Buffer_UnsafePointer, 73, Buffer* buffer; std::uintptr_t address = 0;);
TENURE_PJRT_FUNCTION(Buffer_IncreaseExternalReferenceCount, 74, Buffer* buffer;);
TENURE_PJRT_FUNCTION(Buffer_DecreaseExternalReferenceCount, 75, Buffer* buffer;);
TENURE_PJRT_FUNCTION(Buffer_CopyToMemory, 92, Buffer* buffer; Memory* memory; Buffer* copy = nullptr;);
TENURE_PJRT_FUNCTION(Buffer_CopyRawToHost, 100, Buffer* buffer; void* destination; std::int64_t offset_bytes;
                     std::int64_t size_bytes; Event* done = nullptr;);
#undef TENURE_PJRT_FUNCTION
// clang-format on

/// A value for `semantics` in Client_BufferFromHostBuffer: the host data must not change until `done_with_data` fires.
inline constexpr int until_transfer_completes = 1;

}  // namespace tenure::pjrt::abi
