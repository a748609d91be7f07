#pragma once

#include "library/lang/traced.hpp"

// What `autotune` learns of the job that this thread is running for it. Outside one, these do nothing.

namespace tenure::lang {

void note_launch(const detail::Traced& kernel, const Grid& grid, const std::vector<detail::Argument>& arguments);
/// The error that follows means only that a kernel does not fit the device.
void note_unfit_kernel();

}  // namespace tenure::lang
