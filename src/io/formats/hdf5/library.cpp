#include "io/formats/hdf5/library.hpp"

#include <unistd.h>

#include <algorithm>
#include <clocale>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/installed_libraries.hpp"
#include "io/files/file.hpp"

namespace tenure::io::hdf5 {
namespace {

std::optional<std::string> find_in_wheels() {
  for (const std::filesystem::path& packages : wheel_folders()) {
    for (const char* folder : {"h5py.libs", "netcdf4.libs", "netCDF4.libs"}) {
      std::error_code error;
      for (std::filesystem::directory_iterator entry(packages / folder, error); !error && entry != end(entry);
           entry.increment(error)) {
        if (entry->path().filename().string().starts_with("libhdf5-")) return entry->path();
      }
    }
  }
  return std::nullopt;
}

/// Another package may be using the same library on another thread. Unless it is safe for that, take a private copy.
VendorLibrary safe_to_use(const VendorLibrary& library) {
  int (*const ask)(bool*) = library["H5is_library_threadsafe"];
  bool is_thread_safe = false;
  ask(&is_thread_safe);
  return is_thread_safe ? library : VendorLibrary::isolated(library.file());
}

VendorLibrary load_library() {
  constexpr std::string_view remedy = "'pip install h5py' brings it, as does 'apt install libhdf5-dev'";
  if (const std::optional<std::string> named = environment_variable("TENURE_HDF5"))
    return safe_to_use({"libhdf5", {*named}, remedy});
  // A wheel's library is the newer, but is not safe for threads, and its package may be using it on another.
  if (const std::optional<std::string> path = find_in_wheels()) {
    try {
      return VendorLibrary::isolated(*path);
    } catch (const DeviceError&) {
      // The system's may do.
    }
  }
  std::vector<std::string> candidates;
  for (const std::string_view prefix : {"libhdf5_serial.so.", "libhdf5.so."}) {
    for (const std::vector<std::string>& names : installed_libraries(prefix))
      std::ranges::copy(names, std::back_inserter(candidates));
  }
  candidates.emplace_back("libhdf5.so");
  return safe_to_use({"libhdf5", candidates, remedy});
}

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex& mutex = *new std::recursive_mutex;
  runtime::may_block();
  return mutex;
}

constinit thread_local bool is_thread_prepared = false;

}  // namespace

const Api& loaded_api() try {
  static const Api& api = *new Api{load_library()};
  // An isolated library has a C library of its own, whose tables for `isdigit` are set on one thread only. Choosing the
  // locale that a thread has sets them.
  static locale_t (*const use_locale)(locale_t) = api.library["uselocale"];
  use_locale(use_locale(nullptr));
  // That C library also keeps the address that the environment had, which `setenv` may since have freed.
  static auto* const own_environment = static_cast<char***>(api.library["environ"].address);
  if (*own_environment != environ) *own_environment = environ;
  return api;
} catch (const DeviceError& error) {
  throw BadContent(error.what());
}

VendorLibrary::Symbol Api::either(const std::string& newer, const std::string& older) const {
  const VendorLibrary::Symbol symbol = library.find(newer);
  return symbol.address != nullptr ? symbol : library[older];
}

Id Api::constant(const std::string& name) const { return *static_cast<const Id*>(library[name].address); }

Session::Session() : lock_(library_mutex()), api_(loaded_api()) {
  if (std::exchange(is_thread_prepared, true)) return;
  api_.open();
  // After the library has registered its exit handler, so that the gate closes before that runs.
  [[maybe_unused]] static const auto* const gate = new runtime::IdleAtExit([] {});
  // Errors are thrown, and are not printed.
  api_.Eset_auto2(by_default, nullptr, nullptr);
}

void Session::fail_with_reason() const {
  std::string reason;
  const auto take_first = [](unsigned /*depth*/, const ErrorRecord* error, void* text) {
    if (error->description != nullptr) *static_cast<std::string*>(text) = error->description;
    return 1;
  };
  // From the innermost error, which is the cause.
  api_.Ewalk2(by_default, 0, take_first, &reason);
  constexpr std::size_t max_bytes = 200;
  fail<BadContent>("libhdf5 cannot read it: {}",
                   escaped(reason.empty() ? "it is corrupt" : reason.substr(0, max_bytes)));
}

Handle::~Handle() {
  try {
    Session()->Idec_ref(id_);
  } catch (const Error&) {
    // The library is loaded, so only a fork that has made Tenure unusable leads here.
  }
}

}  // namespace tenure::io::hdf5
