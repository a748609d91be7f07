#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tenure {

/// The names that start with `prefix` among those that the dynamic loader can find, for a library whose name holds a
/// version that is not known in advance. There is one list for each folder of `LD_LIBRARY_PATH`, of the run path and
/// of the system, in that order, and a last one for what `ldconfig` knows. A name may occur several times.
std::vector<std::vector<std::string>> installed_libraries(std::string_view prefix);

/// The folders, such as `site-packages`, in which pip may have put Tenure's package when it installed this code. For
/// the Python module that is one folder. For the command they are those that belong to its `bin`, and need not exist.
std::vector<std::filesystem::path> python_package_folders();

/// The folders in which to look for other packages' libraries: those given to `offer_wheel_folder`, then those above.
std::vector<std::filesystem::path> wheel_folders();

}  // namespace tenure
