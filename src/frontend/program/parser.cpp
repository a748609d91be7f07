// Recursive descent over Python's expression grammar. Chains that nest to the left are loops, and every cycle of the
// recursion passes a `Nesting`, which bounds its depth.

#include "frontend/program/parser.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "frontend/program/imports.hpp"
#include "frontend/program/limits.hpp"
#include "frontend/program/scope.hpp"
#include "frontend/program/token_cursor.hpp"

namespace tenure::program {
namespace {

/// One level of recursion, for as long as it lives.
class Nesting {
 public:
  Nesting(int& depth, Span span) : depth_(depth) {
    if (depth_ == max_nesting) fail_at(span, "the expression is nested past the limit of {} levels", max_nesting);
    ++depth_;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

const Operator* operator_of(const Token& token) {
  return token.kind == TokenKind::Symbol ? find_operator(token.text) : nullptr;
}

/// The operator of `+=` and its kin; else null.
const Operator* in_place_operator_of(const Token& token) {
  if (token.kind != TokenKind::Symbol || !token.text.ends_with('=') || operator_of(token) != nullptr) return nullptr;
  return find_operator(token.text.substr(0, token.text.size() - 1));
}

class Parser : private TokenCursor {
 public:
  Parser(std::string_view text, const std::vector<std::string>& input_names) : TokenCursor(text), scope_(input_names) {}

  Code parse_program() {
    while (true) {
      if (std::optional<Code> code = parse_to_result()) return std::move(*code);
    }
  }

 private:
  /// Nothing if the first statement that is an expression only writes, as `put(x, 0, 1)` does.
  std::optional<Code> parse_to_result() {
    for (skip_separators(); accept_statement();) skip_separators();
    if (peek().kind == TokenKind::End) {
      fail_at(peek().span, "the program {}; it must end with an expression, which is its result",
              steps_.empty() ? "is empty" : "ends with an assignment");
    }
    const Span first = peek().span;
    std::optional<std::vector<std::string>> result_names;
    // `print(a, b)` gives the tuple `(a, b)`.
    if (peek().kind == TokenKind::Name && peek().text == "print" && is_symbol(peek(1), "(")) take();
    if (at("{")) {
      result_names = parse_dict();
    } else {
      parse_bare_tuple();
    }
    const Span last = last_taken().span;
    const Span result{first.offset_bytes, last.offset_bytes + last.size_bytes - first.offset_bytes};
    expect_statement_end();
    if (ends_with_write()) {
      // No name that a program can spell is empty.
      emit(step::Store{""}, result);
      return std::nullopt;
    }
    if (peek().kind != TokenKind::End) fail_at(result, "this value is not used; only the last statement is the result");
    return Code{std::move(steps_), scope_.used_inputs(), result, std::move(result_names)};
  }

  bool ends_with_write() const {
    const auto* call = std::get_if<step::Call>(&steps_.back().action);
    return call != nullptr && call->function->entry.writes;
  }

  // Steps

  /// Returns the step's position.
  std::size_t emit(Step::Action action, Span span) {
    steps_.push_back({std::move(action), span});
    return steps_.size() - 1;
  }

  /// Makes the jump at `position` land on the next step to be emitted.
  template <class Jump>
  void land(std::size_t position) {
    std::get<Jump>(steps_[position].action).skipped_steps = steps_.size() - position - 1;
  }

  /// Moves the steps from `first` up to `last` to the end, for source text that runs after the text that follows it.
  void postpone(std::size_t first, std::size_t last) {
    const auto begin = steps_.begin();
    std::rotate(begin + static_cast<std::ptrdiff_t>(first), begin + static_cast<std::ptrdiff_t>(last), steps_.end());
  }

  // Statements

  /// Takes any statement but an expression.
  bool accept_statement() {
    if (imports_.accept_statement(*this)) return true;
    if (!is_update() && !is_assignment()) return false;
    is_update() ? parse_update() : parse_assignment();
    return true;
  }

  bool is_assignment() const {
    return is_ahead([](const Token& token) { return is_symbol(token, "="); });
  }

  bool is_update() const { return is_ahead(in_place_operator_of); }

  [[noreturn]] void reject_target() const {
    fail_at(peek().span, "only names, indexed tensors and tuples of those can be assigned to");
  }

  /// Whether more than a name starts here: `x[0]`, `x.T[0]` or `flip(x)[0]`.
  bool at_item() const { return is_symbol(peek(1), "[") || is_symbol(peek(1), ".") || is_symbol(peek(1), "("); }

  /// Leaves the tensor and the index on the stack, and returns the place of the bracket.
  Span parse_item_target() {
    parse_postfix();
    if (!std::holds_alternative<step::Subscript>(steps_.back().action)) reject_target();
    const Span span = steps_.back().span;
    steps_.pop_back();
    return span;
  }

  /// `a += b` or `a[i] += b`.
  void parse_update() {
    const Token& first = peek();
    if (first.kind != TokenKind::Name) reject_token("a name");
    const bool is_item = at_item();
    const Span target = is_item ? parse_item_target() : take().span;
    if (is_item) {
      emit(step::Duplicate{2}, target);
      emit(step::Subscript{}, target);
    } else {
      emit(scope_.value_of(first, false), target);
    }
    const Operator* op = in_place_operator_of(peek());
    if (op == nullptr) fail_at(peek().span, "only a name or an indexed tensor can be updated");
    const Span span = take().span;
    parse_bare_tuple();
    expect_statement_end();
    emit(step::ApplyInPlace{op}, span);
    if (is_item) {
      emit(step::StoreItem{.is_value_on_top = true}, target);
    } else {
      emit(step::Store{std::string(first.text)}, target);
      scope_.assign(first.text);
    }
  }

  void parse_assignment() {
    const std::size_t targets_start = steps_.size();
    std::vector<std::string_view> names;
    for (bool more = true; more;) {
      const std::size_t start = steps_.size();
      parse_targets("=", names);
      more = is_assignment();
      if (more) emit_before(start, step::Duplicate{}, peek().span);
    }
    const std::size_t targets_end = steps_.size();
    parse_bare_tuple();
    expect_statement_end();
    postpone(targets_start, targets_end);
    for (const std::string_view name : names) scope_.assign(name);
  }

  void emit_before(std::size_t position, Step::Action action, Span span) {
    postpone(position, emit(std::move(action), span));
  }

  /// Targets split by commas, up to and with `closing`.
  void parse_targets(std::string_view closing, std::vector<std::string_view>& names) {
    const std::size_t start = steps_.size();
    const Span span = peek().span;
    std::size_t count = 0;
    bool unpacks = closing == "]";
    do {
      parse_target(names);
      ++count;
      if (!accept(",")) break;
      unpacks = true;
    } while (!at(closing));
    if (!accept(closing)) reject_target();
    if (unpacks) emit_before(start, step::Unpack{count}, span);
  }

  void parse_target(std::vector<std::string_view>& names) {
    if (at("(") || at("[")) {
      const Nesting nesting(depth_, peek().span);
      return parse_targets(take().text == "(" ? ")" : "]", names);
    }
    if (peek().kind == TokenKind::Name && at_item()) {
      emit(step::StoreItem{.is_value_on_top = false}, parse_item_target());
      return;
    }
    const Token& name = expect_name();
    emit(step::Store{std::string(name.text)}, name.span);
    names.push_back(name.text);
  }

  // Expressions, from the loosest to the tightest

  /// An expression that a `*` may spread. Returns whether it does.
  bool parse_item() {
    const bool is_spread = accept("*");
    parse_expression();
    return is_spread;
  }

  /// Items split by commas. One without a comma is itself; otherwise they make a tuple.
  template <class ParseItem, class AtEnd>
  void parse_tuple_or_single(ParseItem parse_one, AtEnd at_end) {
    const Span span = peek().span;
    step::Items items = {parse_one()};
    if (!at(",")) {
      if (items[0]) fail_at(span, "'*' spreads only in a call, a list or a tuple");
      return;
    }
    while (accept(",") && !at_end()) items.push_back(parse_one());
    emit(step::Build{Sequence::Kind::Tuple, std::move(items)}, span);
  }

  void parse_bare_tuple() {
    parse_tuple_or_single([this] { return parse_item(); }, [this] { return ends_statement(peek()) || at(")"); });
  }

  void parse_expression() {
    const std::size_t start = steps_.size();
    parse_boolean("or");
    if (!at("if")) return;

    const Span span = take().span;
    const Nesting nesting(depth_, span);
    const std::size_t chosen_end = steps_.size();
    parse_boolean("or");
    emit(step::JumpUnless{chosen_end - start + 1}, span);
    postpone(start, chosen_end);
    const std::size_t jump = emit(step::Jump{}, span);
    expect("else");
    parse_expression();
    land<step::Jump>(jump);
  }

  /// A chain of `or`, whose operands are chains of `and`.
  void parse_boolean(std::string_view keyword) {
    const bool is_or = keyword == "or";
    std::vector<std::size_t> jumps;
    while (true) {
      is_or ? parse_boolean("and") : parse_not();
      if (!at(keyword)) break;
      jumps.push_back(emit(step::ShortCircuit{.decisive = is_or}, take().span));
    }
    for (const std::size_t jump : jumps) land<step::ShortCircuit>(jump);
  }

  void parse_not() {
    if (!at("not")) return parse_comparison();
    const Span span = take().span;
    const Nesting nesting(depth_, span);
    parse_not();
    emit(step::Not{}, span);
  }

  void parse_comparison() {
    // Every operator that binds tighter has been consumed by then.
    parse_arithmetic(comparison_precedence + 1);
    std::vector<std::size_t> links;
    while (const Operator* op = operator_of(peek())) {
      const Span span = take().span;
      parse_arithmetic(comparison_precedence + 1);
      if (operator_of(peek()) != nullptr) {
        links.push_back(emit(step::ChainLink{op}, span));
      } else {
        emit(step::Apply{op}, span);
      }
    }
    for (const std::size_t link : links) land<step::ChainLink>(link);
  }

  void parse_arithmetic(int lowest_precedence) {
    parse_unary();
    for (const Operator* op = operator_of(peek()); op != nullptr && op->precedence >= lowest_precedence;
         op = operator_of(peek())) {
      const Span span = take().span;
      parse_arithmetic(op->precedence + 1);
      emit(step::Apply{op}, span);
    }
  }

  /// `**` binds tighter than a sign on its left, and looser than one on its right.
  void parse_unary() {
    if (at("-") || at("+") || at("~")) {
      const Token& sign = take();
      const Nesting nesting(depth_, sign.span);
      parse_unary();
      const char* function = sign.text == "-" ? "negative" : sign.text == "+" ? "positive" : "bitwise_invert";
      emit(step::Call{find_function(function), {false}, {}}, sign.span);
      return;
    }
    parse_postfix();
    if (!at("**")) return;
    const Token& power = take();
    const Nesting nesting(depth_, power.span);
    parse_unary();
    emit(step::Apply{operator_of(power)}, power.span);
  }

  void parse_postfix() {
    parse_atom();
    while (true) {
      if (at("[")) {
        parse_subscript();
      } else if (accept(".")) {
        parse_member();
      } else if (at("(")) {
        fail_at(peek().span, "only functions and methods can be called; is an operator missing?");
      } else {
        return;
      }
    }
  }

  void parse_member() {
    const Token& name = expect_name();
    if (at("(")) return parse_call(Scope::method(name), name.span, {false});
    Scope::check_attribute(name);
    emit(step::ReadAttribute{std::string(name.text)}, name.span);
  }

  void parse_subscript() {
    const Span span = take().span;
    const Nesting nesting(depth_, span);
    parse_tuple_or_single([this] { return parse_index_entry(); }, [this] { return at("]"); });
    expect("]");
    emit(step::Subscript{}, span);
  }

  /// Returns whether a `*` spreads it.
  bool parse_index_entry() {
    if (at("*")) return parse_item();
    const auto parse_slice_part = [this] {
      if (at(":") || at(",") || at("]")) {
        emit(step::Push{}, peek().span);
      } else {
        parse_expression();
      }
    };
    at(":") ? parse_slice_part() : parse_expression();
    if (!at(":")) return false;
    const Span span = take().span;
    parse_slice_part();
    if (accept(":")) {
      parse_slice_part();
    } else {
      emit(step::Push{}, span);
    }
    emit(step::BuildSlice{}, span);
    return false;
  }

  /// `items` are the arguments that are on the stack already: a method's tensor.
  void parse_call(const Function& function, Span span, step::Items items) {
    const Nesting nesting(depth_, take().span);
    std::vector<std::string> keywords;
    while (!at(")")) {
      if (peek().kind == TokenKind::Name && is_symbol(peek(1), "=")) {
        Scope::check_keyword(function, peek());
        keywords.emplace_back(take().text);
        expect("=");
        parse_expression();
        items.push_back(false);
      } else {
        if (!keywords.empty()) fail_at(peek().span, "a positional argument cannot follow a keyword argument");
        items.push_back(parse_item());
      }
      if (!accept(",") && !at(")")) reject_token("',' or ')'");
    }
    expect(")");
    step::Call call{&function, std::move(items), std::move(keywords)};
    check_argument_count(call, span);
    emit(std::move(call), span);
  }

  /// So that a wrong call is refused before any input is loaded.
  static void check_argument_count(const step::Call& call, Span span) {
    if (std::find(call.items.begin(), call.items.end(), true) != call.items.end()) return;
    try {
      call.function->check_call(call.items.size(), call.keywords);
    } catch (const TypeError& error) {
      fail_at(span, "{}", error.what());
    }
  }

  void parse_atom() {
    const Token& token = peek();
    if (token.kind == TokenKind::Name) return parse_name();
    if (at("(")) return parse_parentheses();
    if (at("[")) return parse_list();
    if (at("{")) fail_at(token.span, "a dict can only be the whole of the last expression");

    if (token.kind == TokenKind::Numeral) {
      emit(step::Push{{parse_numeral(token)}}, token.span);
    } else if (token.kind == TokenKind::String) {
      emit(step::Push{{std::string(token.text)}}, token.span);
    } else if (at("...")) {
      emit(step::Push{{ellipsis}}, token.span);
    } else {
      reject_token("an expression");
    }
    take();
  }

  /// Takes the members of a module too, as in `np.linalg.norm`. Nothing unless `name` is imported.
  std::optional<std::string> parse_imported_path(Token& name) {
    std::optional<std::string> path = imports_.path_of(name.text);
    if (!path) return std::nullopt;
    // A variable hides a module or a constant, but no function.
    const bool is_called = at("(") && !Imports::is_module(*path);
    if (scope_.is_variable(name.text) && !is_called) return std::nullopt;
    while (Imports::is_module(*path)) {
      if (!accept(".")) fail_at(name.span, "{} is a module; name one of its functions", in_quotes(name.text));
      name = expect_name();
      path = Imports::member_path(*path, name.text);
    }
    return path;
  }

  void parse_name() {
    Token name = take();
    const std::optional<std::string> path = parse_imported_path(name);
    if (path) name.text = *path;
    if (!at("(")) {
      emit(scope_.value_of(name, path.has_value()), name.span);
    } else if (const auto dtype = functions::find_named_dtype(name.text);
               dtype && find_function(name.text) == nullptr) {
      parse_conversion(*dtype, name.span);
    } else {
      parse_call(scope_.function(name), name.span, {});
    }
  }

  /// `float32(x)` is `asarray(x, float32)`.
  void parse_conversion(DType dtype, Span span) {
    const Nesting nesting(depth_, take().span);
    parse_expression();
    expect(")");
    emit(step::Push{{dtype}}, span);
    emit(step::Call{find_function("asarray"), {false, false}, {}}, span);
  }

  void parse_parentheses() {
    const Span span = take().span;
    const Nesting nesting(depth_, span);
    if (at(")")) {
      emit(step::Build{Sequence::Kind::Tuple, {}}, span);
    } else {
      parse_bare_tuple();
    }
    expect(")");
  }

  void parse_list() {
    const Span span = take().span;
    const Nesting nesting(depth_, span);
    step::Items items;
    while (!accept("]")) {
      items.push_back(parse_item());
      if (!accept(",") && !at("]")) reject_token("',' or ']'");
    }
    emit(step::Build{Sequence::Kind::List, std::move(items)}, span);
  }

  /// Leaves the tuple of its values, and returns its keys.
  std::vector<std::string> parse_dict() {
    const Span span = take().span;
    std::vector<std::string> keys;
    while (!accept("}")) {
      if (peek().kind != TokenKind::String) reject_token("a name in quotes");
      const Token& key = take();
      if (std::ranges::count(keys, key.text) > 0) fail_at(key.span, "the name {} is given twice", in_quotes(key.text));
      keys.emplace_back(key.text);
      expect(":");
      parse_expression();
      if (!accept(",") && !at("}")) reject_token("',' or '}'");
    }
    if (!ends_statement(peek())) fail_at(span, "a dict can only be the whole of the last expression");
    emit(step::Build{Sequence::Kind::Tuple, step::Items(keys.size(), false)}, span);
    return keys;
  }

  int depth_ = 0;
  Imports imports_;
  Scope scope_;
  std::vector<Step> steps_;
};

}  // namespace

Code parse(std::string_view text, const std::vector<std::string>& input_names) {
  return Parser(text, input_names).parse_program();
}

}  // namespace tenure::program
