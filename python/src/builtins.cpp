#include "builtins.hpp"

#include <array>
#include <string>
#include <utility>

#include "tenure/error.hpp"

namespace tenure::python {
namespace {

/// A built-in is a bare C function with no data of its own, so each needs its own copy of `enter`.
constexpr std::size_t max_builtins = 512;

struct Definition {
  std::string name;
  std::string doc;
  std::function<nb::object(const Call&)> body;
  PyMethodDef method{};
};

/// Never freed: CPython keeps pointers into them.
std::array<Definition*, max_builtins> definitions{};
std::size_t definition_count = 0;

[[gnu::noinline]] PyObject* run(PyObject* self, PyObject* const* arguments, Py_ssize_t positional_count,
                                PyObject* keywords, const Definition& definition) {
  const Py_ssize_t count = positional_count + (keywords != nullptr ? Py_SIZE(keywords) : 0);
  return guarded([&] { return definition.body({self, {arguments, static_cast<std::size_t>(count)}, keywords}); });
}

template <std::size_t Position>
PyObject* enter(PyObject* self, PyObject* const* arguments, Py_ssize_t positional_count, PyObject* keywords) {
  return run(self, arguments, positional_count, keywords, *definitions[Position]);
}

template <std::size_t... Positions>
constexpr auto entry_points(std::index_sequence<Positions...> /*positions*/) {
  return std::array<decltype(&enter<0>), max_builtins>{enter<Positions>...};
}

PyMethodDef* define(const Builtin& builtin, std::string_view first_parameter) {
  static constexpr std::array entries = entry_points(std::make_index_sequence<max_builtins>());
  if (definition_count == max_builtins) throw InternalError("internal error: max_builtins is too small");
  auto* definition = new Definition{.name = std::string(builtin.name), .doc = {}, .body = builtin.body};
  // CPython takes the signature from a first line of this form.
  definition->doc = definition->name + '(' + std::string(first_parameter) + (builtin.parameters.empty() ? "" : ", ") +
                    std::string(builtin.parameters) + ")\n--\n\n" + std::string(builtin.description);
  const auto entry = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(entries[definition_count]));
  definition->method = {definition->name.c_str(), entry, METH_FASTCALL | METH_KEYWORDS, definition->doc.c_str()};
  definitions[definition_count++] = definition;
  return &definition->method;
}

}  // namespace

void define_function(nb::handle module, const char* public_name, const Builtin& function) {
  PyMethodDef* method = define(function, "$module");
  module.attr(method->ml_name) = checked(PyCFunction_NewEx(method, module.ptr(), nb::str(public_name).ptr()));
}

void define_method(PyTypeObject* type, const Builtin& method) {
  PyMethodDef* definition = define(method, "$self");
  nb::handle(reinterpret_cast<PyObject*>(type)).attr(definition->ml_name) =
      checked(PyDescr_NewMethod(type, definition));
}

}  // namespace tenure::python
