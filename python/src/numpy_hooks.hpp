#pragma once

#include <exception>
#include <string_view>

#include "boundary.hpp"
#include "tenure/error.hpp"

// Where NumPy's habits, which the package's Python part implements, enter the compiled operators and methods.

namespace tenure::python {

/// Whether some `errstate` asks for floating-point errors. Operations then take the slow way, past `check_errors`.
inline bool watches_errors = false;

/// Raises what NumPy would for this call. `keywords` is a dict.
inline void check_errors(std::string_view function, nb::handle arguments, nb::handle keywords, nb::handle result) {
  call_python("tenure._numpy.errors", "check", nb::str(function.data(), function.size()), arguments, keywords, result);
}

/// Runs `attempt`. After a TypeError, `retry` gives the result, or NotImplemented to let the error stand.
template <class Attempt, class Retry>
nb::object with_retry(const Attempt& attempt, const Retry& retry) {
  std::exception_ptr refusal;
  try {
    return attempt();
  } catch (const TypeError&) {
    refusal = std::current_exception();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    refusal = std::current_exception();
  }
  nb::object result = retry();
  if (result.ptr() == Py_NotImplemented) std::rethrow_exception(refusal);
  return result;
}

}  // namespace tenure::python
