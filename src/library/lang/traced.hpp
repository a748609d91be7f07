#pragma once

#include "base/hash.hpp"
#include "library/lang/binding.hpp"
#include "library/lang/faults.hpp"

namespace tenure::lang::detail {

/// What a TracedKernel holds.
struct Traced {
  runtime::Context& context;
  std::string title;
  /// Admitted, and not lowered yet.
  std::shared_ptr<const ir::Kernel> kernel = nullptr;
  /// It covers the kernel, and no name.
  Hash content = {};
  std::vector<Binding> bindings = {};
  std::vector<FaultSite> sites = {};
  std::int32_t first_site = 0;
};

}  // namespace tenure::lang::detail
