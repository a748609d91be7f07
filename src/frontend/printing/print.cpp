#include "tenure/print.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <ostream>

#include "base/dtype.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/shape.hpp"
#include "frontend/printing/print_numbers.hpp"
#include "library/core/tensor_nodes.hpp"
#include "tenure/detail/text.hpp"

namespace tenure {
namespace {

// NumPy's default print options.
constexpr std::int64_t max_unabridged_elements = 1000;
constexpr std::int64_t edge_entries = 3;
constexpr std::size_t line_width = 75;

/// The axes whose middle is left out.
AxisMask abridged_axes(const Tensor& tensor) {
  AxisMask axes = 0;
  if (tensor.size() <= max_unabridged_elements) return axes;
  for (std::size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    if (tensor.shape()[axis] > 2 * edge_entries) axes |= axis_bit(axis);
  }
  return axes;
}

/// The shown elements as one view, in which each abridged axis has become two: which edge, and the place within it.
Tensor shown_part(const Tensor& tensor, AxisMask abridged) {
  const ir::Layout packed = ir::packed_layout(tensor.shape());
  Shape shape;
  ir::Layout layout;
  for (std::size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    const std::int64_t extent = tensor.shape()[axis];
    if (extent == 1) continue;
    if (has_axis(abridged, axis)) {
      shape.push_back(2);
      layout.strides.push_back((extent - edge_entries) * packed.stride(axis));
    }
    shape.push_back(has_axis(abridged, axis) ? edge_entries : extent);
    layout.strides.push_back(packed.stride(axis));
  }
  return core::view(tensor, shape, layout);
}

/// The bytes of the shown elements in row-major order. Nothing else is computed. In a file that is streamed, each
/// corner of the abridged axes is a read of its own.
std::vector<std::byte> read_shown(const Tensor& tensor, AxisMask abridged, std::size_t axis = 0) {
  if (abridged != 0 && axis == 0 && !core::node_of(tensor)->is_streamed())
    return read_shown(shown_part(tensor, abridged), 0);
  if (abridged >> axis == 0) {
    std::vector<std::byte> bytes(byte_size(tensor.shape(), tensor.dtype()));
    tensor.to_bytes(bytes);
    return bytes;
  }
  if (!has_axis(abridged, axis)) return read_shown(tensor, abridged, axis + 1);

  const auto read_edge = [&](const Slice& edge) {
    std::vector<Index> entries(axis, slice());
    entries.emplace_back(edge);
    return read_shown(tensor.index(entries), abridged, axis + 1);
  };
  const std::vector<std::byte> head = read_edge(slice(0, edge_entries));
  const std::vector<std::byte> tail = read_edge(slice(-edge_entries, std::nullopt));

  // The two edges alternate, once for each position on the axes before this one.
  const std::int64_t run_count = element_count(tensor.shape(), axis_bit(axis) - 1);
  const std::int64_t run_size = std::ssize(head) / run_count;
  std::vector<std::byte> values;
  values.reserve(2 * head.size());
  for (std::int64_t start = 0; start < std::ssize(head); start += run_size) {
    values.insert(values.end(), head.begin() + start, head.begin() + start + run_size);
    values.insert(values.end(), tail.begin() + start, tail.begin() + start + run_size);
  }
  return values;
}

/// Each element, or each of its parts.
std::vector<Bits> split_into_parts(const std::vector<std::byte>& bytes, DType dtype) {
  static_assert(std::endian::native == std::endian::little);
  const std::size_t part_bytes = itemsize(part_dtype(dtype));
  std::vector<Bits> parts(bytes.size() / part_bytes);
  for (std::size_t part = 0; part < parts.size(); ++part)
    std::memcpy(&parts[part], &bytes[part * part_bytes], part_bytes);
  return parts;
}

std::vector<std::string> inexact_words(const std::vector<Bits>& parts, DType dtype, bool is_scalar,
                                       const printing::FloatStyle& style) {
  const DType real = part_dtype(dtype);
  std::array<std::vector<double>, 2> values;
  for (std::size_t part = 0; part < parts.size(); ++part)
    values[is_complex(dtype) ? part % 2 : 0].push_back(float_value(real, parts[part]));
  const auto& [reals, imaginaries] = values;
  if (!is_complex(dtype))
    return is_scalar ? std::vector{printing::format_float(reals[0], real, style)}
                     : printing::format_floats(reals, real, style);
  return is_scalar ? std::vector{printing::format_complex(reals[0], imaginaries[0], real, style)}
                   : printing::format_complexes(reals, imaginaries, real, style);
}

/// The text of each shown element.
std::vector<std::string> read_words(const Tensor& tensor, AxisMask abridged, const printing::FloatStyle& style) {
  const DType dtype = tensor.dtype();
  const std::vector<Bits> parts = split_into_parts(read_shown(tensor, abridged), dtype);
  const bool is_scalar = tensor.ndim() == 0;
  if (is_inexact(dtype)) return inexact_words(parts, dtype, is_scalar, style);
  std::vector<std::string> words;
  words.reserve(parts.size());
  for (const Bits bits : parts) {
    if (dtype == bool_) {
      words.emplace_back(bits == 0 ? "False" : is_scalar ? "True" : " True");
    } else {
      words.push_back(is_signed(dtype) ? std::to_string(integer_value(dtype, bits)) : std::to_string(bits));
    }
  }
  printing::pad_to_one_width(words);
  return words;
}

/// Sets words in nested brackets, and wraps the lines.
class Layout {
 public:
  /// With a prefix, such as "Tensor(", the layout is that of NumPy's `repr`.
  Layout(Shape shape, AxisMask abridged, std::vector<std::string> words, std::string_view prefix)
      : shape_(std::move(shape)),
        abridged_(abridged),
        words_(std::move(words)),
        margin_(prefix.size()),
        separator_(prefix.empty() ? "" : ","),
        text_(prefix) {}

  std::string take_text() {
    write_axis(0);
    return std::move(text_);
  }

 private:
  void write_axis(std::size_t axis) {
    const bool is_abridged = has_axis(abridged_, axis);
    const std::size_t inner_rank = shape_.size() - axis - 1;
    // The gap takes the place of one more entry.
    const std::int64_t entry_count = is_abridged ? 2 * edge_entries + 1 : shape_[axis];
    text_ += '[';
    for (std::int64_t entry = 0; entry < entry_count; ++entry) {
      const bool is_gap = is_abridged && entry == edge_entries;
      if (entry > 0) text_ += separator_;
      if (inner_rank == 0) {
        write_word(is_gap ? "..." : words_[next_word_++], entry == 0);
        continue;
      }
      if (entry > 0) start_line(inner_rank, axis + 1);
      if (is_gap) {
        text_ += "...";
      } else {
        write_axis(axis + 1);
      }
    }
    text_ += ']';
  }

  void write_word(std::string_view word, bool is_first) {
    if (!is_first) {
      text_ += ' ';
      // Every line leaves room for all the closing brackets.
      if (text_.size() - line_start_ + word.size() + shape_.size() + separator_.size() > line_width) {
        text_.erase(text_.find_last_not_of(' ') + 1);
        start_line(1, shape_.size());
      }
    }
    text_ += word;
  }

  void start_line(std::size_t newlines, std::size_t indent) {
    text_.append(newlines, '\n');
    line_start_ = text_.size();
    text_.append(margin_ + indent, ' ');
  }

  Shape shape_;
  AxisMask abridged_;
  std::vector<std::string> words_;
  std::size_t margin_;
  std::string_view separator_;
  std::size_t next_word_ = 0;
  std::string text_;
  std::size_t line_start_ = 0;
};

std::string values_text(const Tensor& tensor, std::string_view prefix, const printing::FloatStyle& style = {}) {
  if (tensor.size() == 0) return formatted("{}[]", prefix);
  // Otherwise each corner would read the files again.
  if (core::node_of(tensor)->is_streamed()) core::prepare_to_read({tensor});
  const AxisMask abridged = abridged_axes(tensor);
  std::vector<std::string> words = read_words(tensor, abridged, style);
  const Shape shape = as_words(tensor.dtype(), tensor.shape()).second;
  if (shape.empty()) return formatted("{}{}", prefix, words[0]);
  return Layout(shape, abridged, std::move(words), prefix).take_text();
}

printing::FloatStyle style_of(const std::ostream& stream) {
  constexpr std::streamsize initial_precision = 6;
  const auto precision = static_cast<std::size_t>(stream.precision() < 0 ? initial_precision : stream.precision());
  const auto notation = stream.flags() & std::ios::floatfield;
  if (notation == std::ios::fixed) return {precision, std::chars_format::fixed};
  if (notation == std::ios::scientific) return {precision, std::chars_format::scientific};
  if (precision == initial_precision) return {};
  return {precision};
}

}  // namespace

std::string to_string(const Tensor& tensor) { return values_text(tensor, ""); }

std::string repr(const Tensor& tensor) {
  constexpr std::string_view prefix = "Tensor(";
  const std::string values = (tensor.is_deleted() ? "Tensor(<deleted>" : values_text(tensor, prefix)) + ',';
  const bool hides_shape =
      tensor.is_deleted() || abridged_axes(tensor) != 0 || (tensor.size() == 0 && tensor.ndim() > 1);
  const std::string rest =
      formatted("{}dtype={}, device='{}')", hides_shape ? formatted("shape={}, ", to_string(tensor.shape())) : "",
                dtype_name(tensor.dtype()), tensor.device().name());
  const std::size_t last_line_size = values.size() - (values.rfind('\n') + 1);
  const bool fits = last_line_size + 1 + rest.size() <= line_width;
  return values + (fits ? " " : '\n' + std::string(prefix.size(), ' ')) + rest;
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << values_text(tensor, "", style_of(stream));
}

std::string printable(std::string_view text) { return escaped(text); }

}  // namespace tenure
