#include "io/formats/hdf5/opening.hpp"

#include <sys/mman.h>

#include <filesystem>
#include <system_error>

#include "base/error.hpp"
#include "io/files/file.hpp"

namespace tenure::io::hdf5 {
namespace {

/// None if the file has been deleted, or exists only in memory.
std::optional<std::string> name_of(const InputFile& file) {
  if (file.is_at_path()) return file.path();
  std::optional<std::string> name;
  file.with_descriptor([&](int descriptor) {
    const std::string link = formatted("/proc/self/fd/{}", descriptor);
    std::error_code error;
    const std::filesystem::path path = std::filesystem::canonical(link, error);
    if (!error && std::filesystem::equivalent(path, link, error)) name = path;
  });
  return name;
}

Id open_mapped(const Session& h5, Id access, const InputFile& file, std::shared_ptr<void>& mapping) {
  const std::size_t size_bytes = file.size_bytes();
  file.with_descriptor([&](int descriptor) {
    void* start = ::mmap(nullptr, size_bytes, PROT_READ, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) fail<BadContent>("it cannot be mapped: {}", std::generic_category().message(errno));
    mapping = {start, [size_bytes](void* memory) { ::munmap(memory, size_bytes); }};
  });
  // Wherever the library would copy the image, it gets the mapping again.
  const ImageCallbacks callbacks{.allocate = [](std::size_t, int, void* image) { return image; },
                                 .copy = [](void* to, const void*, std::size_t, int, void*) { return to; },
                                 .reallocate = [](void*, std::size_t, int, void*) -> void* { return nullptr; },
                                 .release = [](void*, int, void*) { return 0; },
                                 .copy_data = [](void* image) { return image; },
                                 .release_data = [](void*) { return 0; },
                                 .data = mapping.get()};
  h5.checked(h5->Pset_fapl_core(access, size_bytes, false));
  h5.checked(h5->Pset_file_image_callbacks(access, &callbacks));
  h5.checked(h5->Pset_file_image(access, mapping.get(), size_bytes));
  // The library tells images apart by a name that no file may have.
  const std::string name = formatted("/dev/null/{:x}", reinterpret_cast<std::uintptr_t>(mapping.get()));
  return h5.checked(h5->Fopen(name.c_str(), 0, access));
}

}  // namespace

Id open_file(const Session& h5, const InputFile& file, std::shared_ptr<void>& mapping) {
  const Handle access(h5->Pcreate(h5->constant("H5P_CLS_FILE_ACCESS_ID_g")));
  // A lock would keep other programs from writing the file for as long as a tensor lives. Tenure sees a change anyway.
  if (h5->Pset_file_locking != nullptr) h5->Pset_file_locking(access, false, true);
  const std::optional<std::string> name = name_of(file);
  if (!name) return open_mapped(h5, access, file, mapping);
  // With no flags, this is the default driver under another name. With the same name, a library that is shared with
  // h5py would refuse to open one file for both, since their choices of locking differ.
  h5.checked(h5->Pset_fapl_log(access, nullptr, 0, 0));
  return h5.checked(h5->Fopen(name->c_str(), 0, access));
}

}  // namespace tenure::io::hdf5
