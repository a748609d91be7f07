#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "boundary.hpp"

// Functions and methods of CPython's own built-in kinds. Unlike nanobind's, they have a signature for `inspect`, they
// can be pickled by name, and the interpreter has a fast way to call them.

namespace tenure::python {

struct Call {
  /// The object of a method.
  nb::handle self;
  /// The positional ones, then the values of the keywords.
  std::span<PyObject* const> arguments;
  /// A tuple of strings, or null.
  nb::handle keywords;
};

struct Builtin {
  std::string_view name;
  /// As Python writes them, without `self`.
  std::string_view parameters;
  std::string_view description;
  std::function<nb::object(const Call&)> body;
};

/// `public_name` is the module in which users find the function.
void define_function(nb::handle module, const char* public_name, const Builtin& function);
void define_method(PyTypeObject* type, const Builtin& method);

}  // namespace tenure::python
