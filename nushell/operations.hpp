#pragma once

#include "exchange.hpp"

namespace tenure::nushell {

/// What the shell does to a handle without a command: showing it, following a cell path, or applying an operator.
/// `request` is the handle with its span, and then the operation.
void operate(Exchange& exchange, Packed request);

/// Answers `PartialCmp`, with which the shell compares the items of lists and records. Tensors are equal if their
/// shapes, dtypes, devices and elements are.
bool are_equal(const Exchange& exchange, Packed request);

}  // namespace tenure::nushell
