// The function table, as the module's functions and the tensor's methods.

#include <array>
#include <map>
#include <numeric>

#include "bindings.hpp"
#include "builtins.hpp"
#include "numpy_hooks.hpp"
#include "tenure/detail/process.hpp"
#include "tenure/error.hpp"
#include "values.hpp"

namespace tenure::python {
namespace {

using functions::Function;
using functions::Value;

/// Those that NumPy's arrays have.
constexpr std::array method_names = {
    "all",          "any",      "argmax",       "argmin",   "argsort", "astype",  "clip",     "conj",
    "conjugate",    "copy",     "cumprod",      "cumsum",   "dot",     "flatten", "item",     "max",
    "mean",         "min",      "nonzero",      "prod",     "ravel",   "repeat",  "reshape",  "round",
    "std",          "squeeze",  "searchsorted", "sum",      "take",    "var",     "swapaxes", "transpose",
    "argpartition", "byteswap", "choose",       "diagonal", "put",     "trace",   "view"};

/// A call's arguments as a tuple and a dict.
std::pair<nb::tuple, nb::dict> unpacked(nb::handle first, const Call& call) {
  const std::size_t keyword_count = call.keywords.is_valid() ? nb::len(call.keywords) : 0;
  nb::list positional;
  if (first.is_valid()) positional.append(first);
  for (const nb::handle argument : call.arguments.first(call.arguments.size() - keyword_count))
    positional.append(argument);
  nb::dict keywords;
  for (std::size_t i = 0; i < keyword_count; ++i)
    keywords[call.keywords[i]] = nb::handle(call.arguments.last(keyword_count)[i]);
  return {nb::tuple(positional), keywords};
}

/// `first`, unless it is null, comes before the call's own arguments.
nb::object call_table(const Function& function, nb::handle first, const Call& call) {
  std::vector<Value> values;
  values.reserve(call.arguments.size() + 1);
  if (first.is_valid()) values.push_back(to_value(first, function.name()));
  for (PyObject* argument : call.arguments) values.push_back(to_value(argument, function.name()));
  std::vector<std::string_view> keywords;
  if (call.keywords.is_valid()) {
    for (const nb::handle keyword : nb::borrow<nb::tuple>(call.keywords)) keywords.push_back(text_of(keyword));
  }
  const Value result = function.call(values, keywords);
  if (watches_errors && result.is<Handle>()) {
    const auto [positional, named] = unpacked(first, call);
    check_errors(function.name(), positional, named, from_value(result));
  }

  // A tensor that comes back unchanged is the same object.
  const auto* handle = result.get<Handle>();
  if (handle != nullptr && !values.empty()) {
    const nb::handle source = first.is_valid() ? first : call.arguments[0];
    if (const Handle* given = handle_in(source); given != nullptr && handle->is(*given)) return nb::borrow(source);
  }
  return from_value(result);
}

nb::object call_elementwise(const Elementwise& elementwise, const Call& call) {
  const std::size_t count = call.keywords.is_valid() ? 0 : call.arguments.size();
  nb::object result = count == 1   ? elementwise.try_call(call.arguments[0])
                      : count == 2 ? elementwise.try_call(call.arguments[0], call.arguments[1])
                                   : nb::object();
  return result ? result : call_table(elementwise.function, {}, call);
}

/// Borrowed; None if it is not given.
nb::handle keyword_value(const Call& call, std::string_view name) {
  const std::size_t count = call.keywords.is_valid() ? nb::len(call.keywords) : 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (text_of(tuple_item(call.keywords.ptr(), static_cast<Py_ssize_t>(i))) == name)
      return call.arguments.last(count)[i];
  }
  return Py_None;
}

/// A long list of host scalars of one dtype, as one tensor. Null for anything else.
nb::object stack_host_scalars(nb::handle list) {
  // A shorter list is recorded, so that it can be exported.
  constexpr Py_ssize_t min_length = 64;
  if (!PyList_CheckExact(list.ptr()) || Py_SIZE(list.ptr()) < min_length) return {};
  std::vector<const HostScalar*> scalars;
  for (Py_ssize_t position = 0; position < Py_SIZE(list.ptr()); ++position) {
    const TensorObject* item = tensor_in(list_item(list.ptr(), position));
    if (item == nullptr || item->handle || (position > 0 && item->scalar.dtype != scalars[0]->dtype)) return {};
    scalars.push_back(&item->scalar);
  }
  const Handle stacked(HostScalar::stack(scalars));
  if (scalars[0]->is_automatic) stacked.make_automatic();
  return wrap(stacked);
}

/// Only `asarray` takes the arrays of every other library, and only it can share their memory.
nb::object call_asarray(const Function& function, const Call& call) {
  const nb::handle source = call.arguments.empty() ? Py_None : call.arguments[0];
  if (handle_in(source) != nullptr || source.is_none()) return call_table(function, {}, call);
  const nb::handle copy = keyword_value(call, "copy");
  nb::object adopted = copy.ptr() != Py_False ? stack_host_scalars(source) : nb::object();
  if (!adopted) adopted = call_python("tenure._interop", "adopt", source, copy, keyword_value(call, "device"));
  nb::object result = call_table(function, adopted, {call.self, call.arguments.subspan(1), call.keywords});
  // Work on so many elements is compiled, and a script usually makes further arrays before it starts on that.
  constexpr std::int64_t many_elements = 1 << 16;
  const Handle& made = to_handle(result, "asarray");
  if (std::accumulate(made.shape().begin(), made.shape().end(), std::int64_t{1}, std::multiplies()) >= many_elements &&
      made.location().kind() == "cpu")
    expect_host_kernels();
  return result;
}

std::function<nb::object(const Call&)> plain_body_of(const Function& function) {
  if (function.name() == "asarray") return [function](const Call& call) { return call_asarray(function, call); };
  if (function.name() == "dot") {
    return [function](const Call& call) {
      nb::object product = call.arguments.size() == 2 && !call.keywords.is_valid()
                               ? try_dot(call.arguments[0], call.arguments[1])
                               : nb::object();
      return product ? product : call_table(function, {}, call);
    };
  }
  if (function.unary() == nullptr && function.binary() == nullptr)
    return [function](const Call& call) { return call_table(function, {}, call); };
  const auto elementwise = std::make_shared<const Elementwise>(function);
  return [elementwise](const Call& call) { return call_elementwise(*elementwise, call); };
}

/// NumPy's functions have more keywords than the table's.
std::function<nb::object(const Call&)> body_of(const Function& function) {
  return [function, plain = plain_body_of(function)](const Call& call) {
    if (!call.keywords.is_valid()) return plain(call);
    return with_retry([&] { return plain(call); },
                      [&] {
                        const auto [positional, named] = unpacked({}, call);
                        return call_python("tenure._interop", "retry_function", wrap(function.name()), positional,
                                           named);
                      });
  };
}

/// `_call(name, ...)`: any function of the table, also one that is only a method.
nb::object call_by_name(const Call& call) {
  const std::optional<Function> function =
      call.arguments.empty() ? std::nullopt : functions::find_function(text_of(call.arguments[0]));
  if (!function) throw TypeError("_call: the name of a function is needed");
  return call_table(*function, {}, {call.self, call.arguments.subspan(1), call.keywords});
}

/// NumPy's methods take more arguments than Tenure's functions do.
nb::object call_method(const Function& function, const char* name, const Call& call) {
  return with_retry([&] { return call_table(function, call.self, call); },
                    [&] {
                      const auto [positional, named] = unpacked(call.self, call);
                      return call_python("tenure._interop", "retry_method", name, positional, named);
                    });
}

/// NumPy's ufuncs of two operands that are functions of the table. It holds a reference to each.
std::map<PyObject*, const Elementwise*>& binary_ufuncs() {
  static auto& known = *new std::map<PyObject*, const Elementwise*>();
  return known;
}

void add_binary_ufunc(nb::handle ufunc, const nb::str& name) {
  const std::optional<Function> function = functions::find_function(text_of(name));
  if (function && function->binary() != nullptr) binary_ufuncs()[ufunc.inc_ref().ptr()] = new Elementwise(*function);
}

/// This is also how a scalar of NumPy's calls an operator, as in `alpha * x`. That case does not go through Python.
nb::object call_ufunc(const Call& call) {
  const auto in_python = [&] {
    const auto [positional, named] = unpacked({}, call);
    return call_python("tenure._numpy.protocols", "call_ufunc", *positional, **named);
  };
  const std::span arguments = call.arguments;
  if (HostScalar first; call.keywords.is_valid() || arguments.size() != 4 || !to_numpy_scalar(arguments[2], first))
    return in_python();
  const auto known = binary_ufuncs().find(arguments[0]);
  if (known == binary_ufuncs().end() || text_of(arguments[1]) != "__call__") return in_python();
  const nb::object result = with_retry([&] { return known->second->try_call(arguments[2], arguments[3]); }, in_python);
  return result ? result : in_python();
}

std::string without_first_parameter(const std::string& signature) {
  const std::size_t comma = signature.find(", ");
  return comma == std::string::npos ? "" : signature.substr(comma + 2);
}

/// The function table as data, from which tools/generate.py writes the type stubs and the reference.
nb::list describe_functions() {
  nb::list rows;
  for (const Function& function : functions::all_functions()) {
    nb::dict row;
    nb::list other_names;
    for (const std::string_view name : function.other_names()) other_names.append(wrap(name));
    row["name"] = wrap(function.name());
    row["other_names"] = other_names;
    row["family"] = wrap(function.family());
    row["signature"] = wrap(std::string_view(function.signature()));
    row["typed_signature"] = wrap(std::string_view(function.typed_signature(false)));
    row["typed_method_signature"] = wrap(std::string_view(without_first_parameter(function.typed_signature(true))));
    row["result"] = wrap(std::string_view(function.result_annotation()));
    row["description"] = wrap(function.description());
    row["is_method_only"] = function.is_method_only();
    rows.append(row);
  }
  return rows;
}

void define_methods() {
  define_method(tensor_type, {"__array_ufunc__", "ufunc, method, /, *inputs, **kwargs",
                              "Runs one of NumPy's ufuncs on the tensor's device.", call_ufunc});
  for (const char* name : method_names) {
    const Function function = functions::find_function(name).value();
    define_method(tensor_type, {name, without_first_parameter(function.numpy_signature()), function.description(),
                                [function, name](const Call& call) { return call_method(function, name, call); }});
  }
}

}  // namespace

void bind_functions(nb::module_& module) {
  const std::map<std::string, const char*> submodules = {
      {"random", "Counter-based random tensors: an element depends only on the seed and on its position."},
      {"fft", "Discrete Fourier, cosine and sine transforms."},
      {"linalg", "Linear algebra on batches of matrices."},
      {"mle", "Multilinear polynomials, as the tables of their values along the last axis."}};
  for (const auto& [name, description] : submodules) {
    const nb::object submodule = checked(Py_XNewRef(PyImport_AddModule(("tenure." + name).c_str())));
    submodule.attr("__doc__") = description;
    module.attr(name.c_str()) = submodule;
  }

  for (const Function& function : functions::all_functions()) {
    if (function.is_method_only()) continue;
    const std::string signature = function.signature();
    Builtin builtin{function.name(), signature, function.description(), body_of(function)};
    if (const std::size_t dot = builtin.name.find('.'); dot != std::string_view::npos) {
      const std::string submodule(builtin.name.substr(0, dot));
      builtin.name.remove_prefix(dot + 1);
      define_function(module.attr(submodule.c_str()), ("tenure." + submodule).c_str(), builtin);
    } else {
      define_function(module, "tenure", builtin);
      for (const std::string_view other : function.other_names())
        nb::setattr(module, wrap(other), module.attr(wrap(builtin.name)));
    }
  }
  define_function(module, "tenure._core", {"_call", "name, /, *args, **kwargs", "", call_by_name});
  module.def("_watch_errors", [](bool flag) { watches_errors = flag; });
  module.def("_add_binary_ufunc", add_binary_ufunc);
  module.def("_describe_functions", describe_functions);
  nb::list methods;
  for (const char* name : method_names) methods.append(name);
  module.attr("_table_methods") = methods;
  define_methods();
}

}  // namespace tenure::python
