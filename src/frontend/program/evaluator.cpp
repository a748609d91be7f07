#include "frontend/program/evaluator.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/escape.hpp"

namespace tenure::program {
namespace {

class Machine {
 public:
  Machine(Program::Inputs inputs, const ProgramOptions& options) : device_(options.device) {
    const auto to_number = []<class Given>(Given number) -> Number {
      if constexpr (std::is_integral_v<Given> && !std::is_same_v<Given, bool>) {
        return Integer{number};
      } else {
        return number;
      }
    };
    for (const auto& [name, number] : options.numbers) variables_[name] = {std::visit(to_number, number.value())};
    // Moved out, so that an input that is assigned over is freed.
    while (!inputs.empty()) {
      const auto input = inputs.extract(inputs.begin());
      variables_[input.key()] = {Handle(input.mapped())};
    }
  }

  Value run(const std::vector<Step>& steps) {
    while (next_step_ < steps.size()) {
      const Step& current = steps[next_step_++];
      try {
        std::visit([this](const auto& action) { execute(action); }, current.action);
      } catch (const Error&) {
        rethrow_at(current.span);
      }
    }
    ensure(stack_.size() == 1, "a program leaves one value");
    return pop();
  }

 private:
  void push(Value value) {
    // No step does more work on a list than it has entries, so this bounds all work on lists.
    if (const auto* sequence = value.get<Sequence>()) {
      list_entries_ += sequence->total_entries();
      check_list_entries(list_entries_);
    }
    stack_.push_back(std::move(value));
  }

  Value pop() {
    Value value = std::move(stack_.back());
    stack_.pop_back();
    return value;
  }

  std::vector<Value> pop_items(const step::Items& items) {
    const std::size_t first = stack_.size() - items.size();
    std::vector<Value> values;
    for (std::size_t i = 0; i < items.size(); ++i) {
      Value& value = stack_[first + i];
      if (!items[i]) {
        values.push_back(std::move(value));
        continue;
      }
      const auto* spread = value.get<Sequence>();
      if (spread == nullptr) reject(value, {"the value after '*'"}, "a list or a tuple");
      values.insert(values.end(), spread->items().begin(), spread->items().end());
    }
    stack_.resize(first);
    return values;
  }

  void execute(const step::Push& action) { push(action.value); }
  void execute(const step::Load& action) { push(variables_.at(action.name)); }
  void execute(const step::Store& action) { variables_[action.name] = pop(); }
  void execute(const step::Build& action) { push({Sequence(action.kind, pop_items(action.items))}); }
  void execute(const step::Not&) { push({Number(!to_truth(pop()))}); }
  void execute(const step::Jump& action) { next_step_ += action.skipped_steps; }

  void execute(const step::Duplicate& action) {
    for (std::size_t i = 0; i < action.count; ++i) push(stack_[stack_.size() - action.count]);
  }

  void execute(const step::StoreItem& action) {
    std::vector<Value> parts = pop_items({false, false, false});
    if (!action.is_value_on_top) std::rotate(parts.begin(), parts.begin() + 1, parts.end());
    const auto* tensor = parts[0].get<Handle>();
    if (tensor == nullptr)
      fail<TypeError>("only a tensor's items can be assigned to, not those of {}", describe(parts[0]));
    functions::set_item(*tensor, parts[1], parts[2]);
  }

  void execute(const step::Unpack& action) {
    const Value value = pop();
    const auto* sequence = value.get<Sequence>();
    const auto* tensor = value.get<Handle>();
    if (sequence == nullptr && (tensor == nullptr || tensor->shape().empty())) {
      fail<TypeError>("{} cannot be unpacked", describe(value));
    }
    const std::int64_t count = sequence != nullptr ? std::ssize(sequence->items()) : tensor->shape()[0];
    if (count != static_cast<std::int64_t>(action.count)) {
      fail<ValueError>("cannot unpack {} values into {} names", count, action.count);
    }
    for (std::int64_t position = count - 1; position >= 0; --position)
      push(subscript(value, integer_to_value(position)));
  }

  void execute(const step::Call& action) {
    push(action.function->call(pop_items(action.items), action.keywords, device_));
  }

  void execute(const step::Apply& action) {
    const Value right = pop();
    push(apply_operator(*action.op, pop(), right));
  }

  void execute(const step::ApplyInPlace& action) {
    const Value right = pop();
    push(apply_in_place(*action.op, pop(), right));
  }

  void execute(const step::ReadAttribute& action) { push(read_attribute(pop(), action.name)); }

  void execute(const step::BuildSlice&) {
    const std::vector<Value> parts = pop_items({false, false, false});
    push({make_slice(parts[0], parts[1], parts[2])});
  }

  void execute(const step::Subscript&) {
    const Value index = pop();
    push(subscript(pop(), index));
  }

  void execute(const step::JumpUnless& action) {
    if (!to_truth(pop())) next_step_ += action.skipped_steps;
  }

  void execute(const step::ShortCircuit& action) {
    if (to_truth(stack_.back()) == action.decisive) {
      next_step_ += action.skipped_steps;
    } else {
      stack_.pop_back();
    }
  }

  void execute(const step::ChainLink& action) {
    const Value right = pop();
    const Value result = apply_operator(*action.op, pop(), right);
    const bool holds = to_truth(result);
    push(holds ? right : result);
    if (!holds) next_step_ += action.skipped_steps;
  }

  std::optional<Device> device_;
  std::unordered_map<std::string, Value> variables_;
  std::vector<Value> stack_;
  std::size_t next_step_ = 0;
  std::size_t list_entries_ = 0;
};

}  // namespace

Value evaluate(const Code& code, Program::Inputs inputs, const ProgramOptions& options) {
  return Machine(std::move(inputs), options).run(code.steps);
}

void rethrow_at(Span span) {
  // The library may quote a string of the program, such as a device's name.
  const auto blame = [span](const Error& error) {
    return ProgramError(escaped(error.what()), span.offset_bytes, span.size_bytes);
  };
  try {
    throw;
  } catch (const ValueError& error) {
    throw blame(error);
  } catch (const TypeError& error) {
    throw blame(error);
  } catch (const IndexError& error) {
    throw blame(error);
  } catch (const OverflowError& error) {
    throw blame(error);
  }
}

}  // namespace tenure::program
