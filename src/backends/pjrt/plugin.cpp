#include "backends/pjrt/plugin.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/vendor_library.hpp"

namespace tenure::pjrt {
namespace {

/// The order of the function table has been stable since this version.
constexpr int oldest_minor_version = 57;

template <class Function>
Function call_without_result(void* function, Function fields) {
  abi::Padded<Function> padded{.fields = fields};
  reinterpret_cast<void (*)(void*)>(function)(&padded);
  return padded.fields;
}

}  // namespace

std::string Failure::text() const {
  constexpr std::array names = {
      "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
      "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
      "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
      "DATA_LOSS", "UNAUTHENTICATED"};
  const auto number = static_cast<std::size_t>(code);
  return formatted("{}: {}", number < names.size() ? names[number] : "UNKNOWN", message);
}

void Failure::raise(std::string_view what) const {
  // XLA's CPU plugin reports running out of memory with a different code.
  if (code == abi::Code::ResourceExhausted || message.find("Out of memory") != std::string::npos)
    fail<MemoryError>("pjrt: {} failed with {}", what, text());
  fail<DeviceError>("pjrt: {} failed with {}", what, text());
}

const Plugin& Plugin::at(const std::string& path) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<std::string, Plugin>();
  std::error_code error;
  const std::string real_path = std::filesystem::canonical(path, error).string();
  if (error) fail<DeviceError>("the PJRT plugin {} cannot be found: {}", path, error.message());
  const std::lock_guard lock(mutex);
  const auto known = loaded.find(real_path);
  return (known != loaded.end() ? known : loaded.emplace(real_path, Plugin(real_path)).first)->second;
}

Plugin::Plugin(const std::string& path) : path_(path) {
  // XLA reads this variable when it is loaded. Without it, XLA also logs the errors that it returns.
  ::setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
  const VendorLibrary library("the PJRT plugin", {path}, "it must be a shared library for this machine");
  const abi::Api* (*get_api)() = library.find("GetPjrtApi");
  if (get_api == nullptr) fail<DeviceError>("{} is no PJRT plugin: it lacks the function GetPjrtApi", path);
  api_ = get_api();
  if (api_ == nullptr || api_->header.struct_size < sizeof(abi::Api))
    fail<DeviceError>("{} is no PJRT plugin: its GetPjrtApi gives no table", path);
  if (api_->major_version != 0 || api_->minor_version < oldest_minor_version)
    fail<DeviceError>("{} has the PJRT API {}, and Tenure needs 0.{} or a later 0.x", path, version(),
                      oldest_minor_version);
  for (const std::size_t slot : {abi::Error_Destroy::slot, abi::Error_Message::slot, abi::Error_GetCode::slot}) {
    if (function(slot) == nullptr)
      fail<DeviceError>("{} is no PJRT plugin: its table lacks the functions for errors", path);
  }
  std::error_code ignored;
  identity_ = formatted("{} {}", library.identity("GetPjrtApi"),
                        std::filesystem::last_write_time(path, ignored).time_since_epoch().count());
  call(abi::Plugin_Initialize{});
}

std::string Plugin::version() const { return formatted("{}.{}", api_->major_version, api_->minor_version); }

void* Plugin::function(std::size_t slot) const {
  const std::size_t count = (api_->header.struct_size - sizeof(abi::Api)) / sizeof(void*);
  return slot < count ? reinterpret_cast<void* const*>(api_ + 1)[slot] : nullptr;
}

std::optional<Failure> Plugin::invoke(std::size_t slot, void* arguments) const {
  void* address = function(slot);
  if (address == nullptr) return Failure{abi::Code::Unimplemented, "the plugin lacks this function"};
  const runtime::DriverCall call;
  try {
    return take(reinterpret_cast<abi::Error* (*)(void*)>(address)(arguments));
  } catch (const std::exception& error) {
    // XLA's plugin for CPUs throws at an option of the wrong type.
    return Failure{abi::Code::Unknown, formatted("the plugin threw '{}'", error.what())};
  }
}

std::optional<Failure> Plugin::take(abi::Error* error) const {
  if (error == nullptr) return std::nullopt;
  Failure failure{
      call_without_result(function(abi::Error_GetCode::slot), abi::Error_GetCode{error}).code,
      to_string(call_without_result(function(abi::Error_Message::slot), abi::Error_Message{error}).message)};
  call_without_result(function(abi::Error_Destroy::slot), abi::Error_Destroy{error});
  return failure;
}

std::vector<abi::NamedValue> to_abi(const NamedValues& values) {
  using Kind = abi::NamedValue::Kind;
  std::vector<abi::NamedValue> all;
  for (const auto& [name, value] : values) {
    abi::NamedValue& each = all.emplace_back(abi::NamedValue{.name = to_text(name)});
    if (const auto* truth = std::get_if<bool>(&value)) {
      each.kind = Kind::Bool;
      each.value.truth = *truth;
    } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      each.kind = Kind::Int64;
      each.value.integer = *integer;
    } else if (const auto* real = std::get_if<double>(&value)) {
      each.kind = Kind::Float;
      each.value.real = static_cast<float>(*real);
    } else if (const auto* string = std::get_if<std::string>(&value)) {
      each.value.string = string->data();
      each.size = string->size();
    } else {
      const auto& integers = std::get<std::vector<std::int64_t>>(value);
      each.kind = Kind::Int64List;
      each.value.integers = integers.data();
      each.size = integers.size();
    }
  }
  return all;
}

NamedValues from_abi(const abi::NamedValue* values, std::size_t count) {
  using Kind = abi::NamedValue::Kind;
  NamedValues all;
  for (const auto& [header, name, kind, value, size] : std::span(values, count)) {
    switch (kind) {
      case Kind::String: all[to_string(name)] = to_string({value.string, size}); break;
      case Kind::Int64: all[to_string(name)] = value.integer; break;
      case Kind::Int64List: all[to_string(name)] = std::vector(value.integers, value.integers + size); break;
      case Kind::Float: all[to_string(name)] = double{value.real}; break;
      case Kind::Bool: all[to_string(name)] = value.truth; break;
    }
  }
  return all;
}

int element_type(DType dtype) { return outside_names(dtype).pjrt.value(); }

DType dtype_of_element(int type) {
  const std::optional<DType> dtype = detail::find_outside(&detail::OutsideNames::pjrt, type);
  if (!dtype) fail<TypeError>("pjrt: the program has PJRT's element type {}, for which Tenure has no dtype", type);
  return *dtype;
}

}  // namespace tenure::pjrt
