#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

// A scope guard that gives kernels the default floating-point environment.

namespace tenure {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. Code that was linked with
/// -ffast-math changes a thread's mode, and a result must not depend on which thread computed it.
class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

#if defined(__x86_64__)
  // Much quicker than <cfenv>, which also saves the x87 unit.
  DefaultFloatMode() {
    if (differs()) _mm_setcsr(_MM_MASK_MASK);
  }
  ~DefaultFloatMode() {
    if (differs()) _mm_setcsr(previous_);
  }

 private:
  bool differs() const { return (previous_ & ~unsigned{_MM_EXCEPT_MASK}) != _MM_MASK_MASK; }

  unsigned previous_ = _mm_getcsr();
#else
  DefaultFloatMode() {
    std::fegetenv(&previous_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&previous_); }

 private:
  std::fenv_t previous_{};
#endif
};

}  // namespace tenure
