#pragma once

#include "wire/pipes.hpp"

namespace tenure::nushell {

/// Agrees on the encoding and the version. Throws if the shell is too old.
void shake_hands(Inbox& inbox, Outbox& outbox);

}  // namespace tenure::nushell
