#pragma once

#include <vector>

#include "exchange.hpp"

namespace tenure::nushell {

/// Throws a Failure unless the shell could hold the elements of all these tensors.
void check_fits_in_memory(const std::vector<Tensor>& tensors, Span span);

/// Downloads a tensor into the result: a number for rank 0, else nested lists. With `columns`, the last axis is a
/// record.
void into_nu(Exchange& exchange, const Tensor& tensor, const Columns& columns = nullptr);

/// Downloads vectors of one length into the result, as the columns of a table. Each keeps its dtype.
void into_table(Exchange& exchange, const std::vector<Tensor>& vectors, const std::vector<std::string>& columns);

}  // namespace tenure::nushell
