#include "io/formats/json.hpp"

#include <algorithm>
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

std::string json_string(std::string_view text) { return nlohmann::json(text).dump(); }

}  // namespace tenure::io
