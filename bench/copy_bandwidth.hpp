#pragma once

#include "tenure/device.hpp"

namespace bench {

/// The bytes read plus the bytes written each second by a large plain copy, made without Tenure: the driver's
/// device-to-device copy, or `memcpy` on all cores.
double copy_bandwidth(const tenure::Device& device);

}  // namespace bench
