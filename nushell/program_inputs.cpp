#include "program_inputs.hpp"

#include <algorithm>

#include "commands/options.hpp"
#include "from_nu.hpp"

namespace tenure::nushell {
namespace {

/// A program of one constant fails only by its inputs' names.
void check_name(std::string_view name) { Program("0", {std::string(name)}); }

bool is_name(std::string_view name) {
  try {
    check_name(name);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool is_plain_number(const Value& value) { return value.is_number() || value.is_complex(); }
bool can_be_input(const Value& value) { return value.is_custom() || value.is_list() || is_plain_number(value); }

}  // namespace

ProgramInputs::ProgramInputs(const Call& call) : call_(call) {
  if (call.positionals().size() > 1 && !call.positional(1).is_nothing()) {
    for (const auto& field : call.positional(1).fields()) {
      blaming(field.second.span(), "this input", [&] { check_name(field.first); });
      if (!can_be_input(field.second)) field.second.reject("a tensor, a number or a list");
      offers_.emplace(field.first, Offer{field.second});
    }
  }
  offer_piped();
}

// The shell pipes a closure's item into its first command unasked, so what cannot be an input is ignored.
void ProgramInputs::offer_piped() {
  const Value& piped = call_.input;
  if (piped.is_record()) {
    for (const auto& [name, value] : piped.fields()) {
      if (can_be_input(value) && is_name(name)) offers_.emplace(name, Offer{value});
    }
    return;
  }
  const Columns named = call_.exchange.columns_of(piped);
  for (const std::string& column : named ? *named : piped.is_list() ? columns_in(piped) : std::vector<std::string>()) {
    if (is_name(column)) {
      offers_.emplace(column, Offer{piped, column});
    } else if (hint_.empty()) {
      hint_ =
          "a program cannot name the column '" + printable(column) + "'; `rename` it to ASCII letters, digits and _";
    }
  }
  if (can_be_input(piped)) offers_.emplace("x", Offer{piped});
}

std::vector<std::string> ProgramInputs::names() const {
  std::vector<std::string> names;
  names.reserve(offers_.size());
  for (const auto& offer : offers_) names.push_back(offer.first);
  return names;
}

/// Where uploads, and the tensors that the program creates, go. It moves no tensor.
Device ProgramInputs::device() const {
  const auto tensor = std::ranges::find_if(offers_, [](const auto& offer) { return offer.second.value.is_custom(); });
  if (tensor == offers_.end() || call_.option("device")) return chosen_device(call_);
  return call_.exchange.tensor_of(tensor->second.value).device();
}

// A piped tensor is `x`, but may have a column x too. Beside another of its columns, that is surely what is meant.
void ProgramInputs::check_x_is_not_ambiguous(const Program& program) const {
  const auto uses_column = [&](const auto& offer) { return offer.second.column && program.uses(offer.first); };
  const auto x = offers_.find("x");
  if (x == offers_.end() || !x->second.value.is_custom() || !uses_column(*x)) return;
  if (std::ranges::count_if(offers_, uses_column) > 1) return;
  throw Failure("x could be this tensor, or its column x", x->second.value.span(), "it has a column x",
                "for the whole, pass `{x: $tensor}` after the program; for the column, use `tenure get-col` first");
}

/// Without --dtype, bools stay bools, so that they can be masks.
DType ProgramInputs::dtype_for(const Offer& offer, const Device& device) const {
  Packed::Items items = offer.value.items();
  if (!call_.option("dtype") && !call_.flag("missing-as-nan") && items.remaining() > 0) {
    const Value first(items.next());
    const auto is_flag = [&](const auto& field) { return field.first == offer.column && field.second.is_bool(); };
    if (first.is_bool() || (first.is_record() && std::ranges::any_of(first.fields(), is_flag))) return bool_;
  }
  return chosen_dtype(call_, device);
}

ProgramInputs::Bound ProgramInputs::bind(const Program& program) const {
  const Device target = device();
  Bound bound{{}, {.device = target}};
  check_x_is_not_ambiguous(program);
  for (const auto& [name, offer] : offers_) {
    if (!program.uses(name)) continue;
    if (is_plain_number(offer.value)) {
      bound.options.numbers.emplace(name, offer.value.scalar());
    } else if (offer.value.is_list()) {
      const UploadOptions options{dtype_for(offer, target), target, call_.flag("missing-as-nan").has_value(),
                                  offer.column};
      bound.tensors[name] = from_nu(call_.exchange, offer.value, options).tensor;
    } else if (const HeldTensor held = call_.exchange.held_in(offer.value); offer.column) {
      bound.tensors[name] = held.tensor(ellipsis, std::ranges::find(*held.columns, name) - held.columns->begin());
    } else {
      bound.tensors[name] = held.tensor;
    }
  }
  return bound;
}

}  // namespace tenure::nushell
