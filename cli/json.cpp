#include "json.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <nlohmann/json.hpp>

#include "output.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A driver's text, or a file's, need not be valid UTF-8. As ASCII it cannot command a terminal either.
std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

Json json_of(double number) {
  return std::isfinite(number) ? Json(number)
                               : Json(std::isnan(number) ? "NaN"
                                      : number > 0       ? "Infinity"
                                                         : "-Infinity");
}

Json json_of(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& [key, text] : attributes) object[key] = Json::parse(text);
  return object;
}

Json json_of(const std::optional<Summary>& summary) {
  Json object;
  if (!summary) return object;
  for (const auto& [name, value] : *summary)
    object[std::string(name)] = value ? std::visit([](auto number) { return Json(number); }, *value) : Json();
  return object;
}

Json json_of(const ErrorPlace& place) {
  return {{"error", json_of(place.error)}, {"index", place.index}, {"a", place.a}, {"b", place.b}};
}

/// Prints as it goes: a document in memory would be many times the size of the tensor.
class ValuePrinter {
 public:
  void write_value(const ProgramValue& value) {
    if (const auto* tensor = std::get_if<Tensor>(&value.content)) {
      write_tensor(*tensor);
    } else if (const auto* scalar = std::get_if<Scalar>(&value.content)) {
      std::visit([this](auto number) { write_number(number); }, scalar->value());
    } else if (const auto* text = std::get_if<std::string>(&value.content)) {
      write(dump(*text));
    } else if (const auto* entries = std::get_if<ProgramValue::Dict>(&value.content)) {
      write_dict(*entries);
    } else {
      const auto& items = std::get<std::vector<ProgramValue>>(value.content);
      write_array(std::ssize(items), [&, next = items.begin()]() mutable { write_value(*next++); });
    }
  }

  void finish() { print(pending_ + '\n'); }

 private:
  void write(std::string_view text) {
    constexpr std::size_t flush_bytes = 1 << 16;
    pending_ += text;
    if (pending_.size() < flush_bytes) return;
    print(pending_);
    pending_.clear();
  }

  template <class WriteNext>
  void write_array(std::int64_t count, WriteNext write_next) {
    write("[");
    for (std::int64_t i = 0; i < count; ++i) {
      if (i > 0) write(",");
      write_next();
    }
    write("]");
  }

  void write_dict(const ProgramValue::Dict& entries) {
    write("{");
    for (const auto& entry : entries) {
      write((&entry == entries.data() ? "" : ",") + dump(entry.first) + ':');
      write_value(entry.second);
    }
    write("}");
  }

  void write_number(bool truth) { write(truth ? "true" : "false"); }

  /// A `float` is widened, so that a reader that parses doubles gets its exact value.
  void write_number(float real) { write_number(static_cast<double>(real)); }

  void write_number(double real) {
    if (std::isnan(real)) return write("\"NaN\"");
    if (std::isinf(real)) return write(real < 0 ? "\"-Infinity\"" : "\"Infinity\"");
    const std::string_view text = digits(real);
    write(text);
    if (text.find_first_of(".e") == std::string_view::npos) write(".0");
  }

  void write_number(detail::ComplexElement auto number) { write_number(Scalar::Complex{number.real(), number.imag()}); }

  void write_number(Scalar::Complex number) {
    write("[");
    write_number(number.real);
    write(",");
    write_number(number.imag);
    write("]");
  }

  void write_number(std::integral auto integer) { write(digits(integer)); }

  std::string_view digits(auto number) {
    return {digits_.data(), std::to_chars(digits_.data(), digits_.data() + digits_.size(), number).ptr};
  }

  template <class WriteNext>
  void write_axes(std::span<const std::int64_t> shape, WriteNext& write_next) {
    if (shape.empty()) return write_next();
    write_array(shape[0], [&] { write_axes(shape.subspan(1), write_next); });
  }

  template <class T>
  void write_elements(const Tensor& tensor) {
    constexpr std::int64_t piece_elements = 1 << 20;
    const Tensor flat = reshape(contiguous(tensor), {tensor.size()});
    eval(flat);
    std::vector<T> piece;
    std::int64_t position = 0;
    auto write_next = [&] {
      const auto offset = static_cast<std::size_t>(position % piece_elements);
      if (offset == 0) piece = flat[slice(position, position + piece_elements)].to_vector<T>();
      write_number(static_cast<T>(piece[offset]));
      ++position;
    };
    write_axes({tensor.shape().begin(), tensor.shape().size()}, write_next);
  }

  void write_tensor(const Tensor& tensor) {
    switch (tensor.dtype()) {
      case bool_: return write_elements<bool>(tensor);
      case int8: return write_elements<std::int8_t>(tensor);
      case int16: return write_elements<std::int16_t>(tensor);
      case int32: return write_elements<std::int32_t>(tensor);
      case int64: return write_elements<std::int64_t>(tensor);
      case uint8: return write_elements<std::uint8_t>(tensor);
      case uint16: return write_elements<std::uint16_t>(tensor);
      case uint32: return write_elements<std::uint32_t>(tensor);
      case uint64: return write_elements<std::uint64_t>(tensor);
      case complex64: return write_elements<std::complex<float>>(tensor);
      case complex128: return write_elements<std::complex<double>>(tensor);
      case float32: return write_elements<float>(tensor);
      case float64: return write_elements<double>(tensor);
      default:
        return write_tensor(kind_of(tensor.dtype()) == DTypeKind::Float ? astype(tensor, float32) : canonical(tensor));
    }
  }

  std::string pending_;
  std::array<char, 32> digits_{};
};

}  // namespace

void print_json(const ProgramValue& value) {
  // Together they can share kernels.
  if (const std::vector<Tensor> tensors = value.tensors(); tensors.size() > 1) eval(tensors);
  ValuePrinter printer;
  printer.write_value(value);
  printer.finish();
}

std::string to_json(const std::vector<DeviceReport>& reports) {
  Json list = Json::array();
  for (const DeviceReport& report : reports) {
    Json dtypes = Json::array();
    for (const DType dtype : report.dtypes) dtypes.push_back(dtype_name(dtype));
    list.push_back({{"name", report.name},
                    {"usable", report.usable},
                    {"description", report.description},
                    {"driver", report.driver},
                    {"memory_bytes", report.memory_bytes},
                    {"dtypes", dtypes},
                    {"keeps_subnormals", report.keeps_subnormals},
                    {"problem", report.problem}});
  }
  return dump(list, 2) + '\n';
}

std::string to_json(const std::vector<DeviceProfile>& profiles) {
  Json list = Json::array();
  for (const DeviceProfile& profile : profiles) {
    Json object = {{"device", profile.device}, {"description", profile.description}, {"driver", profile.driver}};
    for (const auto& [name, value] : profile.items()) object[std::string(name)] = value;
    list.push_back(object);
  }
  return dump(list, 2) + '\n';
}

std::string to_json(const std::vector<FileInfo>& files) {
  Json list = Json::array();
  for (const FileInfo& file : files) {
    Json tensors = Json::array();
    for (const MemberInfo& member : file.members) {
      tensors.push_back(
          {{"name", member.name},
           {"dtype", member.dtype_name.empty() ? Json() : Json(member.dtype_name)},
           {"shape", member.shape ? Json(std::vector(member.shape->begin(), member.shape->end())) : Json()},
           {"size_bytes", member.size_bytes},
           {"compressed", member.is_compressed},
           {"problem", member.dtype ? Json() : Json(member.problem)}});
      Json& tensor = tensors.back();
      if (!member.stored_as.empty()) tensor["stored_as"] = member.stored_as;
      if (!member.chunks.empty()) tensor["chunks"] = std::vector(member.chunks.begin(), member.chunks.end());
      if (!member.dimensions.empty()) tensor["dimensions"] = member.dimensions;
      if (!member.attributes.empty()) tensor["attributes"] = json_of(member.attributes);
      if (member.same_as) tensor["same_as"] = *member.same_as;
      if (!file.summaries.empty()) tensor["stats"] = json_of(file.summaries[tensors.size() - 1]);
    }
    list.push_back({{"path", file.path},
                    {"format", file.format},
                    {"tensor_bytes", file.size_bytes},
                    {"metadata", json_of(file.attributes)},
                    {"tensors", tensors}});
  }
  return dump(list, 2) + '\n';
}

std::string to_json(const std::vector<Finding>& findings) {
  Json counts = Json::object();
  for (const Verdict verdict : all_verdicts)
    counts[std::string(name_of(verdict))] = std::ranges::count(findings, verdict, &Finding::verdict);
  Json tensors = Json::array();
  for (const Finding& finding : findings) {
    Json tensor = {{"name", finding.name},
                   {"verdict", name_of(finding.verdict)},
                   {"reason", finding.reason.empty() ? Json() : Json(finding.reason)}};
    if (finding.values) {
      tensor["count"] = finding.values->count;
      tensor["differing"] = finding.values->differing;
      tensor["largest_absolute"] = json_of(finding.values->absolute);
      tensor["largest_relative"] = json_of(finding.values->relative);
    }
    tensors.push_back(std::move(tensor));
  }
  return dump({{"counts", counts}, {"tensors", tensors}}, 2) + '\n';
}

std::string to_json(const Stats& counters) {
  Json object = Json::object();
  for (const auto& [name, count] : counters.items()) object[std::string(name)] = count;
  return dump(object) + '\n';
}

}  // namespace tenure::cli
