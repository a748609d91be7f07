#include "tenure/version.hpp"

namespace tenure {

std::string_view version() { return TENURE_VERSION; }

}  // namespace tenure
