#pragma once

#include "tenure/creation.hpp"
#include "tenure/device.hpp"
#include "tenure/dtype.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/error.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"
#include "tenure/tensor.hpp"
#include "tenure/version.hpp"
