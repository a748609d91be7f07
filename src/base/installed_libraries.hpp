#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenure {

/// The names that start with `prefix` among those that the dynamic loader can find, for a library whose name holds a
/// version that is not known in advance. There is one list for each folder of `LD_LIBRARY_PATH`, of the run path and
/// of the system, in that order, and a last one for what `ldconfig` knows. A name may occur several times.
std::vector<std::vector<std::string>> installed_libraries(std::string_view prefix);

}  // namespace tenure
