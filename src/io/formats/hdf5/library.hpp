#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include "base/vendor_library.hpp"
#include "runtime/threads/exit_gate.hpp"
#include "runtime/threads/waiting.hpp"

// What Tenure uses of libhdf5's C interface, from version 1.10.3 on. The library is loaded at its first use.

namespace tenure::io::hdf5 {

/// `hid_t` and `hsize_t`.
using Id = std::int64_t;
using Size = unsigned long long;

/// `H5P_DEFAULT`, `H5S_ALL` and `H5E_DEFAULT`.
inline constexpr Id by_default = 0;

// The library's enumerations, with the values that are used.
enum class ObjectType : int { Group = 2, Dataset = 5 };
enum class TypeClass : int {
  Integer = 0,
  Float = 1,
  String = 3,
  Bitfield = 4,
  Opaque = 5,
  Compound = 6,
  Reference = 7,
  Enum = 8,
  Vlen = 9,
  Complex = 11
};
enum class Layout : int { Contiguous = 1, Chunked = 2, Virtual = 3 };
enum class LinkType : int { Hard = 0, Soft = 1 };

/// The start of `H5L_info_t`. From version 1.12 on it has a token, which starts with the address.
struct LinkInfo {
  LinkType type;
  bool has_creation_order;
  std::int64_t creation_order;
  int character_set;
  std::uint64_t address;
};

/// `H5E_error2_t`.
struct ErrorRecord {
  Id class_id;
  Id major;
  Id minor;
  unsigned line;
  const char* function;
  const char* file;
  const char* description;
};

/// `H5FD_file_image_callbacks_t`. Each `int` argument says which operation the call is for.
struct ImageCallbacks {
  void* (*allocate)(std::size_t, int, void*);
  void* (*copy)(void*, const void*, std::size_t, int, void*);
  void* (*reallocate)(void*, std::size_t, int, void*);
  int (*release)(void*, int, void*);
  void* (*copy_data)(void*);
  int (*release_data)(void*);
  void* data;
};

/// Each member is the function whose name is "H5" and its own.
struct Api {
  /// The first of the names that the library has.
  VendorLibrary::Symbol either(const std::string& newer, const std::string& older) const;
  /// The id in a global variable, which is set once the library is open.
  Id constant(const std::string& name) const;

  VendorLibrary library;
  int (*open)() = library["H5open"];
  int (*free_memory)(void*) = library["H5free_memory"];
  int (*Eset_auto2)(Id, void*, void*) = library["H5Eset_auto2"];
  int (*Ewalk2)(Id, int, int (*)(unsigned, const ErrorRecord*, void*), void*) = library["H5Ewalk2"];
  int (*Idec_ref)(Id) = library["H5Idec_ref"];
  ObjectType (*Iget_type)(Id) = library["H5Iget_type"];
  Id (*Fopen)(const char*, unsigned, Id) = library["H5Fopen"];
  Id (*Fget_create_plist)(Id) = library["H5Fget_create_plist"];
  Id (*Oopen)(Id, const char*, Id) = library["H5Oopen"];
  int (*Lvisit)(Id, int, int, int (*)(Id, const char*, const LinkInfo*, void*), void*) = either("H5Lvisit2",
                                                                                                "H5Lvisit");

  Id (*Pcreate)(Id) = library["H5Pcreate"];
  /// Null before version 1.10.7.
  int (*Pset_file_locking)(Id, bool, bool) = library.find("H5Pset_file_locking");
  int (*Pset_fapl_log)(Id, const char*, unsigned long long, std::size_t) = library["H5Pset_fapl_log"];
  int (*Pset_fapl_core)(Id, std::size_t, bool) = library["H5Pset_fapl_core"];
  int (*Pset_file_image)(Id, void*, std::size_t) = library["H5Pset_file_image"];
  int (*Pset_file_image_callbacks)(Id, const ImageCallbacks*) = library["H5Pset_file_image_callbacks"];
  int (*Pset_elink_cb)(Id, int (*)(const char*, const char*, const char*, const char*, unsigned*, Id, void*),
                       void*) = library["H5Pset_elink_cb"];
  int (*Pget_userblock)(Id, Size*) = library["H5Pget_userblock"];
  int (*Pget_sizes)(Id, std::size_t*, std::size_t*) = library["H5Pget_sizes"];
  Layout (*Pget_layout)(Id) = library["H5Pget_layout"];
  int (*Pget_external_count)(Id) = library["H5Pget_external_count"];
  int (*Pget_chunk)(Id, int, Size*) = library["H5Pget_chunk"];
  int (*Pget_chunk_opts)(Id, unsigned*) = library["H5Pget_chunk_opts"];
  int (*Pget_fill_value)(Id, Id, void*) = library["H5Pget_fill_value"];
  int (*Pget_nfilters)(Id) = library["H5Pget_nfilters"];
  int (*Pget_filter2)(Id, unsigned, unsigned*, std::size_t*, unsigned*, std::size_t, char*,
                      unsigned*) = library["H5Pget_filter2"];
  int (*Zfilter_avail)(int) = library["H5Zfilter_avail"];

  Id (*Dget_type)(Id) = library["H5Dget_type"];
  Id (*Dget_space)(Id) = library["H5Dget_space"];
  Id (*Dget_create_plist)(Id) = library["H5Dget_create_plist"];
  std::uint64_t (*Dget_offset)(Id) = library["H5Dget_offset"];
  Size (*Dget_storage_size)(Id) = library["H5Dget_storage_size"];
  int (*Dget_chunk_storage_size)(Id, const Size*, Size*) = library["H5Dget_chunk_storage_size"];
  int (*Dread_chunk)(Id, Id, const Size*, std::uint32_t*, void*) = either("H5Dread_chunk1", "H5Dread_chunk");
  int (*Dread)(Id, Id, Id, Id, Id, void*) = library["H5Dread"];

  Id (*Screate_simple)(int, const Size*, const Size*) = library["H5Screate_simple"];
  int (*Sget_simple_extent_dims)(Id, Size*, Size*) = library["H5Sget_simple_extent_dims"];
  std::int64_t (*Sget_simple_extent_npoints)(Id) = library["H5Sget_simple_extent_npoints"];
  int (*Sselect_hyperslab)(Id, int, const Size*, const Size*, const Size*,
                           const Size*) = library["H5Sselect_hyperslab"];

  TypeClass (*Tget_class)(Id) = library["H5Tget_class"];
  std::size_t (*Tget_size)(Id) = library["H5Tget_size"];
  std::size_t (*Tget_precision)(Id) = library["H5Tget_precision"];
  int (*Tget_order)(Id) = library["H5Tget_order"];
  int (*Tget_sign)(Id) = library["H5Tget_sign"];
  int (*Tget_fields)(Id, std::size_t*, std::size_t*, std::size_t*, std::size_t*,
                     std::size_t*) = library["H5Tget_fields"];
  std::size_t (*Tget_ebias)(Id) = library["H5Tget_ebias"];
  Id (*Tget_super)(Id) = library["H5Tget_super"];
  int (*Tget_nmembers)(Id) = library["H5Tget_nmembers"];
  char* (*Tget_member_name)(Id, unsigned) = library["H5Tget_member_name"];
  Id (*Tget_member_type)(Id, unsigned) = library["H5Tget_member_type"];
  std::size_t (*Tget_member_offset)(Id, unsigned) = library["H5Tget_member_offset"];
  int (*Tis_variable_str)(Id) = library["H5Tis_variable_str"];
  Id (*Tvlen_create)(Id) = library["H5Tvlen_create"];
  Id (*Tcreate)(TypeClass, std::size_t) = library["H5Tcreate"];
  int (*Tset_tag)(Id, const char*) = library["H5Tset_tag"];
  char* (*Tget_tag)(Id) = library["H5Tget_tag"];
  int (*Tregister)(int, const char*, Id, Id,
                   int (*)(Id, Id, const int*, std::size_t, std::size_t, std::size_t, void*, void*,
                           Id)) = library["H5Tregister"];

  int (*Aiterate2)(Id, int, int, Size*, int (*)(Id, const char*, const void*, void*), void*) = library["H5Aiterate2"];
  Id (*Aopen)(Id, const char*, Id) = library["H5Aopen"];
  Id (*Aget_type)(Id) = library["H5Aget_type"];
  Id (*Aget_space)(Id) = library["H5Aget_space"];
  int (*Aread)(Id, Id, void*) = library["H5Aread"];
};

/// Only for a function that the library calls back. Others take a Session.
const Api& loaded_api();

/// The right to call the library, which only one thread may do at a time. A thread may hold it twice. Throws
/// BadContent, which says what to install, if the library cannot be loaded.
class Session {
 public:
  Session();

  const Api* operator->() const { return &api_; }

  /// Throws BadContent with the library's reason for a negative result.
  template <class Result>
  Result checked(Result result) const {
    if (static_cast<std::int64_t>(result) < 0) fail_with_reason();
    return result;
  }

 private:
  [[noreturn]] void fail_with_reason() const;

  runtime::WaitScope scope_;
  /// The library closes its files at exit, when no thread may be reading them.
  runtime::Uninterruptible whole_;
  runtime::DriverCall call_;
  std::lock_guard<std::recursive_mutex> lock_;
  const Api& api_;
};

/// Owns an id.
class Handle {
 public:
  /// Throws for the negative id of a call that failed.
  explicit Handle(Id id) : id_(Session().checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  operator Id() const { return id_; }

 private:
  Id id_;
};

}  // namespace tenure::io::hdf5
