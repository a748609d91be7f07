#include "frontend/program/functions.hpp"
#include "base/dtype.hpp"

#include <algorithm>
#include <map>

namespace tenure::program {
namespace {

using table::Args;

Value call_len(Args args) {
  if (const auto* sequence = args["obj"].get<Sequence>()) return integer_to_value(std::ssize(sequence->items()));
  const auto* tensor = args["obj"].get<Handle>();
  if (tensor == nullptr || tensor->shape().empty()) {
    reject(args["obj"], args.role("obj"), "a list or a tensor with an axis");
  }
  return integer_to_value(tensor->shape()[0]);
}

Value call_int(Args args) {
  const auto* tensor = args["obj"].get<Handle>();
  if (tensor != nullptr && tensor->shape().empty() && is_field(tensor->dtype()))
    return {table::read_numbers(tensor->value())[0]};
  return {Number(integer_value(args.number("obj")))};
}

Value call_complex(Args args) {
  const Scalar::Complex real = table::complex_value(args.number("real"));
  if (!args.has("imag")) return {Number(real)};
  return {Number(Scalar::Complex{args.real("real"), args.real("imag")})};
}

const table::Entries& python_builtins() {
  static const table::Entries entries = {
      {"len", "obj", call_len, ""},
      {"int", "obj", call_int, ""},
      {"float", "obj", [](Args args) { return Value{Number(args.real("obj"))}; }, ""},
      {"complex", "real, imag=None", call_complex, ""},
      {"bool", "obj", [](Args args) { return Value{Number(to_truth(args["obj"]))}; }, ""},
  };
  return entries;
}

const std::map<std::string_view, Function>& functions_by_name() {
  static const auto by_name = [] {
    std::map<std::string_view, Function> map;
    for (const std::string_view name : table::entry_names()) {
      const table::Entry& entry = *table::find_entry(name);
      map.emplace(name, Function{entry, find_weak_function(entry.name())});
    }
    for (const table::Entry& entry : python_builtins()) map.emplace(entry.name(), Function{entry, nullptr});
    return map;
  }();
  return by_name;
}

}  // namespace

Value Function::call(const std::vector<Value>& arguments, const std::vector<std::string>& keywords,
                     const std::optional<Device>& device) const {
  const std::vector<std::string_view> names(keywords.begin(), keywords.end());
  const table::Arguments bound(name(), entry.signature, arguments, names, device);
  if (weak == nullptr || !is_weak_call(bound, arguments)) return entry.apply(bound);
  if (const std::optional<Number> number = weak(bound)) return {*number};
  // What the host has no code for is computed as a tensor, and read back.
  const Value result = entry.apply(table::Arguments(name(), entry.signature, arguments, names, Device("cpu")));
  return {table::to_number(result, {name()})};
}

void Function::check_call(std::size_t argument_count, const std::vector<std::string>& keywords) const {
  const std::vector<Value> placeholders(argument_count);
  const std::vector<std::string_view> names(keywords.begin(), keywords.end());
  const table::Arguments bound(name(), entry.signature, placeholders, names, std::nullopt);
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
