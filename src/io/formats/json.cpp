#include "io/formats/json.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/files/file.hpp"

namespace tenure::io {
namespace {

constexpr std::size_t max_depth = 64;
/// Enough for 400,000 tensors.
constexpr std::size_t max_values = std::size_t{1} << 22;

void check_keys_differ(const Json& object) {
  std::vector<std::string_view> keys;
  keys.reserve(object.items.size());
  for (const Json& item : object.items) keys.emplace_back(item.key);
  std::sort(keys.begin(), keys.end());
  const auto repeated = std::adjacent_find(keys.begin(), keys.end());
  if (repeated != keys.end()) fail<BadContent>("its header has the duplicate key {}", in_quotes(*repeated));
}

/// The library's own tree would drop a repeated key in silence.
class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return add({}); }
  bool boolean(bool truth) override { return add({.kind = Json::Kind::Other, .text = truth ? "true" : "false"}); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool string(string_t& text) override { return add({.kind = Json::Kind::String, .text = std::move(text)}); }

  bool number_integer(number_integer_t number) override {
    return add({.kind = Json::Kind::Other, .text = std::to_string(number)});
  }

  bool number_unsigned(number_unsigned_t number) override {
    return add({.kind = Json::Kind::Count, .text = std::to_string(number), .count = number});
  }

  bool number_float(number_float_t /*number*/, const string_t& text) override {
    return add({.kind = Json::Kind::Other, .text = text});
  }

  bool key(string_t& text) override {
    key_ = std::move(text);
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return open(Json::Kind::Object); }
  bool start_array(std::size_t /*size*/) override { return open(Json::Kind::Array); }

  bool end_object() override {
    check_keys_differ(*open_.back());
    return end_array();
  }

  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/, const nlohmann::json::exception&) override {
    fail<BadContent>("its header is not valid JSON, at byte {} of it", position);
  }

  Json take() { return std::move(root_.items.at(0)); }

 private:
  bool add(Json value) {
    if (++values_ > max_values) fail<BadContent>("its header has more values than the limit of {}", max_values);
    value.key = std::exchange(key_, {});
    std::vector<Json>& items = open_.back()->items;
    // A tensor's entry has three fields.
    if (items.empty()) items.reserve(3);
    items.push_back(std::move(value));
    return true;
  }

  bool open(Json::Kind kind) {
    if (open_.size() > max_depth) fail<BadContent>("its header is nested past the limit of {} levels", max_depth);
    add({.kind = kind});
    open_.push_back(&open_.back()->items.back());
    return true;
  }

  Json root_;
  /// Only the innermost grows, so the pointers to the others hold.
  std::vector<Json*> open_ = {&root_};
  std::string key_;
  std::size_t values_ = 0;
};

}  // namespace

const Json* Json::find(std::string_view wanted) const {
  const auto found = std::find_if(items.begin(), items.end(), [&](const Json& item) { return item.key == wanted; });
  return kind == Kind::Object && found != items.end() ? &*found : nullptr;
}

Json parse_json(std::string_view text) {
  // The library takes a null character for the end.
  if (const std::size_t null = text.find('\0'); null != std::string_view::npos)
    fail<BadContent>("its header is not valid JSON, at byte {} of it", null + 1);
  TreeBuilder builder;
  nlohmann::json::sax_parse(text, &builder);
  return builder.take();
}

Json parse_python_json(std::string_view text) {
  std::string strict;
  for (bool is_in_string = false; !text.empty();) {
    std::size_t length = is_in_string && text[0] == '\\' ? 2 : 1;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!is_in_string && text.starts_with(word)) length = word.size();
    }
    const std::string_view token = text.substr(0, length);
    length > 2 ? strict.append(json_string(token)) : strict.append(token);
    is_in_string = is_in_string != (token == "\"");
    text.remove_prefix(token.size());
  }
  return parse_json(strict);
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_number(double number) {
  if (std::isfinite(number)) return nlohmann::json(number).dump();
  return json_string(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

std::string json_text(const Json& value) {
  if (value.kind == Json::Kind::Null) return "null";
  if (value.kind == Json::Kind::String) return json_string(value.text);
  const bool is_object = value.kind == Json::Kind::Object;
  if (!is_object && value.kind != Json::Kind::Array) return value.text;
  std::vector<std::string> items;
  items.reserve(value.items.size());
  for (const Json& item : value.items)
    items.push_back((is_object ? json_string(item.key) + ": " : "") + json_text(item));
  return (is_object ? '{' : '[') + joined(items) + (is_object ? '}' : ']');
}

std::optional<double> number_in(const Json& value) {
  const std::string& text = value.text;
  if (value.kind == Json::Kind::String && text != "NaN" && text != "Infinity" && text != "-Infinity")
    return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace tenure::io
