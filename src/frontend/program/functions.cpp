#include "frontend/program/functions.hpp"

#include <algorithm>
#include <map>

#include "base/dtype.hpp"
#include "frontend/functions/row.hpp"
#include "frontend/program/weak_functions.hpp"

namespace tenure::program {
namespace {

using Object = functions::Given<"object">;

Number python_len(const Object& obj) {
  if (const auto* sequence = obj.value.get<Sequence>()) return Integer{std::ssize(sequence->items())};
  const auto* tensor = obj.value.get<Handle>();
  if (tensor == nullptr || tensor->shape().empty()) reject(obj.value, obj.name, "a list or a tensor with an axis");
  return Integer{tensor->shape()[0]};
}

Number python_int(const Object& obj) {
  const auto* tensor = obj.value.get<Handle>();
  if (tensor != nullptr && tensor->shape().empty() && is_field(tensor->dtype()))
    return functions::read_numbers(tensor->value())[0];
  return integer_value(obj.number());
}

Number python_complex(const Object& real, std::optional<double> imag) {
  return imag ? Scalar::Complex{real_value(real.number()), *imag} : functions::complex_value(real.number());
}

Number python_float(double number) { return number; }
bool python_bool(const Object& obj) { return to_truth(obj.value); }

const functions::Entries& python_builtins() {
  using functions::row;
  static const functions::Entries entries = {
      row("len", python_len, "obj", ""),     row("int", python_int, "obj", ""),
      row("float", python_float, "obj", ""), row("complex", python_complex, "real, imag=None", ""),
      row("bool", python_bool, "obj", ""),
  };
  return entries;
}

const std::map<std::string_view, Function>& functions_by_name() {
  static const auto by_name = [] {
    std::map<std::string_view, Function> map;
    for (const std::string_view name : functions::entry_names()) {
      const functions::Entry& entry = *functions::find_entry(name);
      map.emplace(name, Function{entry});
    }
    for (const functions::Entry& entry : python_builtins()) map.emplace(entry.name(), Function{entry});
    return map;
  }();
  return by_name;
}

}  // namespace

Value Function::call(const std::vector<Value>& arguments, const std::vector<std::string>& keywords,
                     const std::optional<Device>& device) const {
  const std::vector<std::string_view> names(keywords.begin(), keywords.end());
  const functions::Arguments bound(name(), entry.signature, arguments, names, device);
  if (!is_weak_call(entry, bound, arguments)) return entry.apply(bound);
  if (const std::optional<Number> number = compute_on_host(entry, bound)) return {*number};
  // What the host has no code for is computed as a tensor, and read back.
  const Value result = entry.apply(functions::Arguments(name(), entry.signature, arguments, names, Device("cpu")));
  return {functions::to_number(result, {name()})};
}

void Function::check_call(std::size_t argument_count, const std::vector<std::string>& keywords) const {
  const std::vector<Value> placeholders(argument_count);
  const std::vector<std::string_view> names(keywords.begin(), keywords.end());
  const functions::Arguments bound(name(), entry.signature, placeholders, names, std::nullopt);
}

const Function* find_function(std::string_view name) {
  const auto found = functions_by_name().find(name);
  return found == functions_by_name().end() ? nullptr : &found->second;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : functions_by_name()) names.push_back(entry.first);
  return names;
}

}  // namespace tenure::program
