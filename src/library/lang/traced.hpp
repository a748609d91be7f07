#pragma once

#include "base/hash.hpp"
#include "library/lang/binding.hpp"
#include "library/lang/faults.hpp"

namespace tenure::lang::detail {

/// What a TracedKernel holds.
struct Traced {
  runtime::Context& context;
  std::string title;
  /// Validated, but not lowered yet.
  std::shared_ptr<const ir::Kernel> kernel = nullptr;
  /// A hash of the kernel's code. It does not include any name.
  Hash content = {};
  std::vector<Binding> bindings = {};
  std::vector<FaultSite> sites = {};
  std::int32_t first_site = 0;
};

}  // namespace tenure::lang::detail
