# Defines tenure::libdeflate, for the build and for users of the installed library. The static library is preferred, so
# that programs and wheels run where libdeflate is not installed.

if(NOT TARGET tenure::libdeflate)
  find_library(TENURE_DEFLATE_LIBRARY NAMES libdeflate.a deflate REQUIRED)
  add_library(tenure::libdeflate UNKNOWN IMPORTED)
  set_target_properties(tenure::libdeflate PROPERTIES IMPORTED_LOCATION ${TENURE_DEFLATE_LIBRARY})
endif()
