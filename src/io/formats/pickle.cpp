#include "io/formats/pickle.hpp"

#include <unordered_map>

#include "base/error.hpp"
#include "io/formats/little_endian.hpp"

namespace tenure::io {
namespace {

/// The pickle's stack machine. The names in the comments are those of Python's `pickletools`.
class Unpickler {
 public:
  using Kind = PickleValue::Kind;
  using Ids = std::vector<std::uint32_t>;

  explicit Unpickler(std::string_view bytes) : all_(bytes), fields_(bytes, "its pickle") {}

  Pickle run() && {
    for (std::size_t steps = 0;; ++steps) {
      if (steps > 4 * max_pickle_values || values_.size() > max_pickle_values)
        fail<BadContent>("its pickle has more values than the limit of {}", max_pickle_values);
      const auto code = fields_.number<std::uint8_t>();
      if (code == '.') break;
      if (!push_scalar(code) && !build(code) && !arrange(code))
        fail<BadContent>("its pickle is corrupt, or older than protocol 2: it has the opcode 0x{:02x}", code);
    }
    const std::uint32_t root = pop(1)[0];
    return {std::move(values_), root};
  }

 private:
  bool push_scalar(std::uint8_t code) {
    switch (code) {
      case 'N': stack_.push_back(0); break;
      case 0x88:  // NEWTRUE
      case 0x89: push({.kind = Kind::Bool, .integer = code == 0x88 ? 1 : 0}); break;
      case 'K': push_integer(fields_.number<std::uint8_t>()); break;
      case 'M': push_integer(fields_.number<std::uint16_t>()); break;
      case 'J': push_integer(static_cast<std::int32_t>(fields_.number<std::uint32_t>())); break;
      case 0x8a: push_long(sized<std::uint8_t>()); break;
      case 0x8b: push_long(sized<std::uint32_t>()); break;
      case 'G':  // BINFLOAT
        push({.kind = Kind::Float,
              .integer = static_cast<std::int64_t>(__builtin_bswap64(fields_.number<std::uint64_t>()))});
        break;
      case 'U':  // SHORT_BINSTRING, SHORT_BINUNICODE
      case 0x8c: push_string(sized<std::uint8_t>()); break;
      case 'T':  // BINSTRING, BINUNICODE
      case 'X': push_string(sized<std::uint32_t>()); break;
      case 0x8d: push_string(sized<std::uint64_t>()); break;
      case 'C': push({.kind = Kind::Other, .text = sized<std::uint8_t>()}); break;
      case 'B': push({.kind = Kind::Other, .text = sized<std::uint32_t>()}); break;
      case 0x8e:  // BINBYTES8, BYTEARRAY8
      case 0x96: push({.kind = Kind::Other, .text = sized<std::uint64_t>()}); break;
      default: return false;
    }
    return true;
  }

  bool build(std::uint8_t code) {
    switch (code) {
      case ')':  // EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET
      case ']':
      case 0x8f: push({Kind::Sequence}); break;
      case '}': push({Kind::Dict}); break;
      case 0x85:  // TUPLE1 to TUPLE3
      case 0x86:
      case 0x87: push({.kind = Kind::Sequence, .items = pop(code - 0x84U)}); break;
      case 't':  // TUPLE, LIST, FROZENSET
      case 'l':
      case 0x91: push({.kind = Kind::Sequence, .items = pop_to_mark()}); break;
      case 'a': add_to_top(Kind::Sequence, pop(1)); break;
      case 'e':  // APPENDS, ADDITEMS
      case 0x90: add_to_top(Kind::Sequence, pop_to_mark()); break;
      case 's': add_to_top(Kind::Dict, pop(2)); break;
      case 'u': add_to_top(Kind::Dict, pop_to_mark()); break;
      case 'c':  // GLOBAL
        push_string(line());
        push_string(line());
        [[fallthrough]];
      case 0x93: push({.kind = Kind::Global, .items = pop(2)}); break;
      case 0x92:  // NEWOBJ_EX, whose keywords count as its state
        push({.kind = Kind::Call, .state = pop(1)[0], .items = pop(2)});
        break;
      case 'R':  // REDUCE, NEWOBJ
      case 0x81: push({.kind = Kind::Call, .items = pop(2)}); break;
      case 'b': {  // BUILD
        const std::uint32_t state = pop(1)[0];
        if (values_[top()].kind != Kind::Call) reject();
        values_[top()].state = state;
        break;
      }
      case 'Q': push({.kind = Kind::Persistent, .items = pop(1)}); break;
      default: return false;
    }
    return true;
  }

  bool arrange(std::uint8_t code) {
    switch (code) {
      case 0x80: fields_.bytes(1); break;  // PROTO
      case 0x95: fields_.bytes(8); break;  // FRAME
      case '(': marks_.push_back(stack_.size()); break;
      case '0': pop(1); break;
      case '1': pop_to_mark(); break;
      case '2': stack_.push_back(top()); break;
      case 'q': remember(fields_.number<std::uint8_t>()); break;
      case 'r': remember(fields_.number<std::uint32_t>()); break;
      case 0x94: remember(static_cast<std::uint32_t>(memo_.size())); break;
      case 'h': recall(fields_.number<std::uint8_t>()); break;
      case 'j': recall(fields_.number<std::uint32_t>()); break;
      default: return false;
    }
    return true;
  }

  [[noreturn]] void reject() const {
    fail<BadContent>("its pickle is corrupt, at byte {} of it", all_.size() - fields_.left_bytes());
  }

  template <class Size>
  std::string_view sized() {
    return fields_.bytes(fields_.number<Size>());
  }

  std::string_view line() {
    const std::string_view text = fields_.bytes(all_.substr(all_.size() - fields_.left_bytes()).find('\n'));
    fields_.bytes(1);
    return text;
  }

  void push(PickleValue value) {
    stack_.push_back(static_cast<std::uint32_t>(values_.size()));
    values_.push_back(std::move(value));
  }
  void push_integer(std::int64_t integer) { push({.kind = Kind::Integer, .integer = integer}); }
  void push_string(std::string_view text) { push({.kind = Kind::String, .text = text}); }

  /// Little-endian, in two's complement.
  void push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(std::int64_t)) return push({.kind = Kind::Other, .text = bytes});
    std::string wide(bytes);
    wide.resize(sizeof(std::int64_t), !bytes.empty() && (bytes.back() & 0x80) != 0 ? '\xff' : '\0');
    push_integer(static_cast<std::int64_t>(FieldReader(wide, "").number<std::uint64_t>()));
  }

  std::uint32_t top() const {
    if (stack_.empty()) reject();
    return stack_.back();
  }

  Ids pop(std::size_t count) {
    if (count > stack_.size()) reject();
    Ids popped(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }

  Ids pop_to_mark() {
    if (marks_.empty()) reject();
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  void add_to_top(Kind container, const Ids& items) {
    PickleValue& value = values_[top()];
    if ((value.kind != container && value.kind != Kind::Call) || (container == Kind::Dict && items.size() % 2 != 0))
      reject();
    value.items.insert(value.items.end(), items.begin(), items.end());
  }

  void remember(std::uint32_t key) {
    if (key >= max_pickle_values) reject();
    memo_[key] = top();
  }

  void recall(std::uint32_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) reject();
    stack_.push_back(found->second);
  }

  std::string_view all_;
  FieldReader fields_;
  /// The first is None.
  std::vector<PickleValue> values_ = {PickleValue{}};
  Ids stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint32_t, std::uint32_t> memo_;
};

}  // namespace

Pickle parse_pickle(std::string_view bytes) { return Unpickler(bytes).run(); }

}  // namespace tenure::io
