// The tracer behind `tenure.lang` and `tenure.kernel`, which give it its public form.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "bindings.hpp"
#include "tenure/error.hpp"
#include "tenure/kernel.hpp"
#include "values.hpp"

namespace tenure::python {
namespace {

using lang::Array;
using lang::Input;
using lang::Value;
using lang::Var;
using lang::detail::Argument;
using lang::detail::TracedKernel;
using Extents = std::vector<std::int64_t>;

Scalar to_scalar(nb::handle number) {
  if (PyBool_Check(number.ptr())) return number.ptr() == Py_True;
  if (PyFloat_Check(number.ptr())) return PyFloat_AsDouble(number.ptr());
  if (PyComplex_Check(number.ptr()))
    return Scalar::Complex{PyComplex_RealAsDouble(number.ptr()), PyComplex_ImagAsDouble(number.ptr())};
  if (std::int64_t integer = 0; nb::try_cast(number, integer)) return integer;
  if (std::uint64_t integer = 0; nb::try_cast(number, integer)) return integer;
  throw OverflowError("kernel: an integer does not fit in 64 bits");
}

Value to_traced(nb::handle object) {
  return nb::isinstance<Value>(object) ? nb::cast<const Value&>(object) : to_scalar(object);
}

std::vector<Value> to_traced_list(const nb::list& objects) {
  std::vector<Value> values;
  for (const nb::handle object : objects) values.push_back(to_traced(object));
  return values;
}

DType to_dtype(nb::handle dtype) { return nb::cast<DTypeObject>(dtype).dtype; }

void bind_values(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def("dtype", [](const Value& self) { return wrap(self.dtype()); })
      .def("lanes", &Value::lanes)
      .def("lane", &Value::operator[]);
  nb::class_<Var>(module, "Var")
      .def(
          "__init__",
          [](Var* self, nb::handle initial, nb::handle dtype) {
            const Value value = to_traced(initial);
            new (self) Var(value, dtype.is_none() ? value.dtype() : to_dtype(dtype));
          },
          nb::arg(), nb::arg().none())
      .def("get", &Var::get)
      .def("set", [](Var& self, nb::handle value) { self = to_traced(value); });
  module
      .def("call", [](const std::string& name,
                      const nb::list& operands) { return lang::detail::call(name, to_traced_list(operands)); })
      .def("vector", [](const nb::list& lanes) { return lang::vector(to_traced_list(lanes)); })
      .def("sum", [](nb::handle x) { return lang::sum(to_traced(x)); })
      .def("astype", [](nb::handle x, nb::handle dtype) { return lang::astype(to_traced(x), to_dtype(dtype)); })
      .def("random_bits",
           [](nb::handle seed, nb::handle position) { return lang::random_bits(to_traced(seed), to_traced(position)); })
      .def("random_uniform",
           [](nb::handle seed, nb::handle position, nb::handle dtype) {
             return lang::random_uniform(to_traced(seed), to_traced(position), to_dtype(dtype));
           })
      .def("random_normal",
           [](nb::handle seed, nb::handle position, nb::handle dtype) {
             return lang::random_normal(to_traced(seed), to_traced(position), to_dtype(dtype));
           })
      .def("random_integer",
           [](nb::handle seed, nb::handle position, nb::handle low, nb::handle high) {
             return lang::random_integer(to_traced(seed), to_traced(position), to_traced(low), to_traced(high));
           })
      .def("bitcast", [](nb::handle x, nb::handle dtype) { return lang::bitcast(to_traced(x), to_dtype(dtype)); });
}

/// Python has one class for all arrays, and the tracer refuses to write an Input.
struct AnyArray : Array {
  explicit AnyArray(const Input& array) : Array(array) {}
};

void bind_arrays(nb::module_& module) {
  nb::class_<AnyArray> type(module, "Array");
  type.def("dtype", [](const AnyArray& self) { return wrap(self.dtype()); })
      .def("ndim", [](const AnyArray& self) { return self.ndim(); })
      .def("shape", [](const AnyArray& self, int axis) { return self.shape(axis); })
      .def("stride", [](const AnyArray& self, int axis) { return self.stride(axis); })
      .def("size", [](const AnyArray& self) { return self.size(); })
      .def("load",
           [](const AnyArray& self, const nb::list& at, int lanes) { return self.load(to_traced_list(at), lanes); })
      .def("get", [](const AnyArray& self, const nb::list& at,
                     nb::handle otherwise) { return self.get(to_traced_list(at), to_traced(otherwise)); })
      .def("store", [](const AnyArray& self, const nb::list& at,
                       nb::handle value) { self.store(to_traced_list(at), to_traced(value)); })
      .def("atomic_compare_exchange",
           [](const AnyArray& self, const nb::list& at, nb::handle expected, nb::handle value) {
             return lang::atomic_compare_exchange(self, to_traced_list(at), to_traced(expected), to_traced(value));
           });
  for (const auto& [name, atomic] : {std::pair("atomic_add", &lang::atomic_add),
                                     {"atomic_min", &lang::atomic_min},
                                     {"atomic_max", &lang::atomic_max},
                                     {"atomic_and", &lang::atomic_and},
                                     {"atomic_or", &lang::atomic_or},
                                     {"atomic_xor", &lang::atomic_xor},
                                     {"atomic_exchange", &lang::atomic_exchange}}) {
    type.def(name, [atomic = atomic](const AnyArray& self, const nb::list& at, nb::handle value) {
      return atomic(self, to_traced_list(at), to_traced(value));
    });
  }
  nb::class_<lang::MatrixSums>(module, "MatrixSums")
      .def("__init__", [](lang::MatrixSums* self, std::int64_t rows, std::int64_t columns,
                          nb::handle factor) { new (self) lang::MatrixSums(rows, columns, to_dtype(factor)); })
      .def("add_product",
           [](const lang::MatrixSums& self, const AnyArray& a, const AnyArray& b, bool transpose_a, bool transpose_b) {
             self.add_product(a, b, {transpose_a, transpose_b});
           })
      .def("store", [](const lang::MatrixSums& self, const AnyArray& to) { self.store(to); });
  module
      .def("shared",
           [](const Extents& shape, nb::handle dtype) { return AnyArray(lang::shared(shape, to_dtype(dtype))); })
      .def("local", [](const Extents& shape, nb::handle dtype,
                       nb::handle fill) { return AnyArray(lang::local(shape, to_dtype(dtype), to_traced(fill))); })
      .def(
          "uninitialized",
          [](const Extents& shape, nb::handle dtype, nb::handle device) {
            return wrap_new(Handle(lang::uninitialized(shape, {to_dtype(dtype), to_device(device)})),
                            to_device(device));
          },
          nb::arg(), nb::arg(), nb::arg().none());
}

void bind_control(nb::module_& module) {
  module.def("begin_if", [](nb::handle condition) { return lang::detail::begin_if(to_traced(condition)); })
      .def("begin_else", lang::detail::begin_else)
      .def("begin_while",
           [](nb::handle condition) {
             return lang::detail::begin_while([&] { return to_traced(call_user_function(condition, nb::none())); });
           })
      .def("begin_range",
           [](nb::handle start, nb::handle stop, nb::handle step) {
             const auto [block, counter] =
                 lang::detail::begin_range(to_traced(start), to_traced(stop), to_traced(step));
             return nb::make_tuple(block, counter);
           })
      .def("end_block", lang::detail::end_block)
      .def("break_", lang::break_)
      .def("continue_", lang::continue_)
      .def("return_", lang::return_);
}

lang::Combine to_combine(nb::handle function) {
  return [function](const Value& a, const Value& b) {
    return to_traced(call_user_function(function, nb::make_tuple(a, b)));
  };
}

void bind_groups(nb::module_& module) {
  module.def("item_id", lang::item_id)
      .def("group_id", lang::group_id)
      .def("global_id", lang::global_id)
      .def("group_count", lang::group_count)
      .def("group_size", lang::group_size)
      .def("barrier", lang::barrier)
      .def("subgroup_size", lang::subgroup_size)
      .def("subgroup_id", lang::subgroup_id)
      .def("subgroup_lane", lang::subgroup_lane)
      .def("subgroup_shuffle",
           [](nb::handle x, nb::handle lane) { return lang::subgroup_shuffle(to_traced(x), to_traced(lane)); })
      .def("subgroup_any", [](nb::handle x) { return lang::subgroup_any(to_traced(x)); })
      .def("subgroup_all", [](nb::handle x) { return lang::subgroup_all(to_traced(x)); })
      .def("subgroup_ballot", [](nb::handle x) { return lang::subgroup_ballot(to_traced(x)); })
      .def("subgroup_reduce",
           [](nb::handle x, nb::handle combine) { return lang::subgroup_reduce(to_traced(x), to_combine(combine)); })
      .def("subgroup_scan",
           [](nb::handle x, nb::handle combine) { return lang::subgroup_scan(to_traced(x), to_combine(combine)); });
}

/// One call of a kernel, without its compile-time parameters.
struct Call {
  const KernelOptions& options;
  Grid grid;
  std::vector<Argument> arguments = {};
  /// Whether its tensors are all automatic.
  bool is_automatic = false;
};

/// Nothing is known of a kernel's work before it is traced. A few loops, or a few calls of `sin`, take this much.
constexpr double assumed_operations_per_item = 200;

/// Each entry is a tensor or a number, whether it is an Output, and a strong number's dtype or None.
void make_call(Call* self, const KernelOptions& options, const Extents& groups, const Extents& items,
               const nb::list& entries) {
  Call call{options, {groups, items}};
  std::vector<const Handle*> handles;
  double size_bytes = 0;
  const auto count_of = [](const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
  };
  for (const nb::handle entry : entries) {
    const Handle* handle = handle_in(nb::object(entry[0]));
    if (handle == nullptr) continue;
    handles.push_back(handle);
    size_bytes += count_of(handle->shape()) * static_cast<double>(itemsize(handle->dtype()));
  }
  const auto take_arguments = [&] {
    call.arguments.clear();
    for (const nb::handle entry : entries) {
      const nb::object value = entry[0];
      const nb::object dtype = entry[2];
      const Handle* handle = handle_in(value);
      call.arguments.push_back(
          {handle != nullptr ? Operand(handle->value()) : Operand(to_scalar(value)), nb::cast<bool>(entry[1]),
           dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype)), call.arguments.size()});
    }
    detail::expect_work(assumed_operations_per_item * count_of(call.grid.groups) * count_of(call.grid.items),
                        size_bytes);
  };
  std::ranges::any_of(handles, &Handle::is_automatic)
      ? detail::run_placed(handles, detail::CallKind::Computes, take_arguments)
      : take_arguments();
  call.is_automatic = std::ranges::all_of(handles, &Handle::is_automatic);
  new (self) Call(std::move(call));
}

TracedKernel trace_call(const Call& call, nb::handle body) {
  return {call.options, call.grid, call.arguments, [&](const std::vector<lang::detail::Parameter>& parameters) {
            nb::list objects;
            for (const lang::detail::Parameter& parameter : parameters) {
              if (const auto* value = std::get_if<Value>(&parameter)) {
                objects.append(*value);
              } else {
                const auto* input = std::get_if<Input>(&parameter);
                objects.append(AnyArray(input != nullptr ? *input : std::get<lang::Output>(parameter)));
              }
            }
            call_user_function(body, objects);
          }};
}

nb::object wrap_result(const Tensor& result, bool is_automatic) {
  const Handle handle(result);
  if (is_automatic) handle.make_automatic();
  return wrap(handle);
}

nb::list launch_call(const Call& call, const TracedKernel& kernel) {
  nb::list results;
  for (const Tensor& result : kernel.launch(call.grid, call.arguments))
    results.append(wrap_result(result, call.is_automatic));
  return results;
}

std::size_t autotune_job(std::size_t count, nb::handle job) {
  return lang::detail::autotune(count, [&](std::size_t candidate) {
    std::vector<Tensor> results;
    for (const nb::handle result : call_user_function(job, nb::int_(candidate)))
      results.push_back(to_handle(result, "autotune").value());
    return results;
  });
}

void bind_calls(nb::module_& module) {
  nb::class_<KernelOptions>(module, "Options").def(nb::init<std::string, std::vector<std::string>, bool>());
  nb::class_<TracedKernel>(module, "Traced").def("source", &TracedKernel::source);
  nb::class_<Call>(module, "Call")
      .def("__init__", make_call, nb::keep_alive<1, 2>())
      .def("signature",
           [](const Call& self) { return TracedKernel::signature(self.options, self.grid, self.arguments); })
      .def("trace", trace_call)
      .def("launch", launch_call);
  module.def("autotune", autotune_job);
  for (const auto& [name, walk] :
       {std::pair("associative_scan", &associative_scan), {"associative_reduce", &associative_reduce}}) {
    module.def(name, [name = name, walk = walk](nb::handle x, nb::handle combine, std::int64_t axis) {
      const Handle& given = to_handle(x, name);
      return wrap_result(walk(given.value(), to_combine(combine), {axis}), given.is_automatic());
    });
  }
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::module_ tracer = module.def_submodule("_tracer");
  bind_values(tracer);
  bind_arrays(tracer);
  bind_control(tracer);
  bind_groups(tracer);
  bind_calls(tracer);
}

}  // namespace tenure::python
