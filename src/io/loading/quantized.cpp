#include "io/loading/quantized.hpp"

#include <algorithm>
#include <array>

#include "library/ops/support.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::io {
namespace {

/// The blocks of a tensor. A type divides a block's weights into a few axes, along which every field of the block lies
/// at even strides. Each function gives a tensor with the axes (row, block, those), of extent 1 where it is constant.
class Blocks {
 public:
  Blocks(const Tensor& bytes, const Shape& shape, Shape axes)
      : bytes_(bytes),
        axes_(std::move(axes)),
        in_row_(shape.back() / element_count(axes_)),
        block_bytes_(bytes_.shape().back() / in_row_) {}

  /// `strides` are for the block's own axes; any that are left out are 0.
  Tensor bytes_at(std::int64_t offset_bytes, const Shape& strides = {}) const {
    Shape shape = {bytes_.size() / bytes_.shape().back(), in_row_};
    Shape all_strides = {bytes_.shape().back(), block_bytes_};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      all_strides.push_back(axis < strides.size() ? strides[axis] : 0);
      shape.push_back(all_strides.back() != 0 ? axes_[axis] : 1);
    }
    ir::Layout layout{all_strides};
    layout.offset = offset_bytes;
    return core::view(bytes_, shape, layout);
  }

  Tensor byte(std::int64_t offset_bytes, const Shape& strides = {}) const {
    return astype(bytes_at(offset_bytes, strides), int32);
  }
  Tensor signed_byte(std::int64_t offset_bytes, const Shape& strides) const {
    return astype(astype(bytes_at(offset_bytes, strides), int8), float32);
  }
  Tensor word16(std::int64_t offset_bytes) const { return byte(offset_bytes) | (byte(offset_bytes + 1) << 8); }
  Tensor word32(std::int64_t offset_bytes) const { return word16(offset_bytes) | (word16(offset_bytes + 2) << 16); }
  Tensor half(std::int64_t offset_bytes) const {
    return astype(ops::reinterpreted(astype(word16(offset_bytes), uint16), float16), float32);
  }

  /// The index along one of the block's axes.
  Tensor index(std::size_t axis) const {
    Shape shape = Shape::filled(2 + axes_.size(), 1);
    shape[2 + axis] = axes_[axis];
    return astype(core::iota(shape, core::context_of(bytes_)), int32);
  }

 private:
  Tensor bytes_;
  Shape axes_;
  std::int64_t in_row_;
  std::int64_t block_bytes_;
};

/// The `position`th field of `width` bits, from the lowest.
Tensor bit_field(const Tensor& word, const Tensor& position, int width) {
  return (word >> (width == 1 ? position : position * width)) & ((1 << width) - 1);
}

Tensor as_float(const Tensor& integers) { return astype(integers, float32); }

// Blocks of 32 weights, as (2, 16): the low halves of 16 bytes, and then their high halves.

Tensor nibbles(const Blocks& b, std::int64_t offset_bytes) {
  return bit_field(b.byte(offset_bytes, {0, 1}), b.index(0), 4);
}

/// A word of the fifth bits comes first.
Tensor five_bits(const Blocks& b, std::int64_t offset_bytes) {
  return nibbles(b, offset_bytes + 4) | (bit_field(b.word32(offset_bytes), b.index(0) * 16 + b.index(1), 1) << 4);
}

/// The 16 levels of the IQ4 types, which are not evenly spaced. They are picked from four words, with no table in
/// memory.
Tensor iq4_level(const Tensor& code) {
  constexpr std::array<std::int8_t, 16> levels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                  1,    13,   25,  38,  53,  69,  89,  113};
  constexpr auto words = std::bit_cast<std::array<std::int32_t, 4>>(levels);
  Tensor word = full_like(code, words[0]);
  for (std::size_t next = 1; next < words.size(); ++next) word = where(code >= 4 * next, words.at(next), word);
  return as_float(astype(bit_field(word, code & 3, 8), int8));
}

// Blocks of 256 weights, whose parts have small scales of their own.

Tensor q2_k(const Blocks& b) {
  const Tensor scales = b.byte(0, {8, 2, 1});
  return b.half(80) * as_float(scales & 15) * as_float(bit_field(b.byte(16, {32, 0, 16, 1}), b.index(1), 2)) -
         b.half(82) * as_float(scales >> 4);
}

Tensor q3_k(const Blocks& b) {
  const Tensor part = b.index(0) * 8 + b.index(1) * 2 + b.index(2);
  const Tensor scale = bit_field(b.byte(96, {0, 2, 1}), b.index(0), 4) |
                       (bit_field(b.word32(104), (part & 3) * 4 + (part >> 2), 2) << 4);
  const Tensor high = bit_field(b.byte(0, {0, 0, 16, 1}), b.index(0) * 4 + b.index(1), 1);
  return b.half(108) * as_float(scale - 32) *
         as_float((bit_field(b.byte(32, {32, 0, 16, 1}), b.index(1), 2) | (high << 2)) - 4);
}

/// For Q4_K and Q5_K, whose eight parts each have a scale and a minimum of six bits. Those of the first four parts are
/// the low bits of a byte. The later ones take that byte's top two bits, and a nibble of another.
Tensor with_scales_and_minima(const Blocks& b, const Tensor& codes) {
  const Tensor nibble_pairs = b.byte(12, {0, 2, 1});
  const auto six_bits = [&](std::int64_t offset_bytes, const Tensor& nibble) {
    const Tensor own = b.byte(offset_bytes, {0, 2, 1});
    return as_float(where(b.index(0) == 0, own & 63, nibble | ((own >> 6) << 4)));
  };
  return b.half(0) * six_bits(4, nibble_pairs & 15) * as_float(codes) - b.half(2) * six_bits(8, nibble_pairs >> 4);
}

Tensor q4_k(const Blocks& b) { return with_scales_and_minima(b, bit_field(b.byte(16, {64, 32, 0, 1}), b.index(2), 4)); }

Tensor q5_k(const Blocks& b) {
  const Tensor high = bit_field(b.byte(16, {0, 0, 0, 1}), b.index(0) * 4 + b.index(1) * 2 + b.index(2), 1);
  return with_scales_and_minima(b, bit_field(b.byte(48, {64, 32, 0, 1}), b.index(2), 4) | (high << 4));
}

Tensor q6_k(const Blocks& b) {
  const Tensor low = bit_field(b.byte(0, {64, 0, 32, 16, 1}), b.index(1), 4);
  const Tensor high = bit_field(b.byte(128, {32, 0, 0, 16, 1}), b.index(1) * 2 + b.index(2), 2);
  return b.half(208) * b.signed_byte(192, {8, 4, 2, 1}) * as_float((low | (high << 4)) - 32);
}

Tensor iq4_xs(const Blocks& b) {
  const Tensor scale =
      bit_field(b.byte(4, {1}), b.index(1), 4) | (bit_field(b.word16(2), b.index(0) * 2 + b.index(1), 2) << 4);
  return b.half(0) * as_float(scale - 32) * iq4_level(bit_field(b.byte(8, {32, 16, 0, 1}), b.index(2), 4));
}

struct BlockDecoder {
  std::string_view type;
  Shape axes;
  Tensor (*decode)(const Blocks& blocks);
};

const BlockDecoder& decoder_of(std::string_view type) {
  static const auto& decoders = *new std::vector<BlockDecoder>{
      {"Q4_0", {2, 16}, [](const Blocks& b) { return b.half(0) * as_float(nibbles(b, 2) - 8); }},
      {"Q4_1", {2, 16}, [](const Blocks& b) { return b.half(0) * as_float(nibbles(b, 4)) + b.half(2); }},
      {"Q5_0", {2, 16}, [](const Blocks& b) { return b.half(0) * as_float(five_bits(b, 2) - 16); }},
      {"Q5_1", {2, 16}, [](const Blocks& b) { return b.half(0) * as_float(five_bits(b, 4)) + b.half(2); }},
      {"Q8_0", {32}, [](const Blocks& b) { return b.half(0) * b.signed_byte(2, {1}); }},
      {"IQ4_NL", {2, 16}, [](const Blocks& b) { return b.half(0) * iq4_level(nibbles(b, 2)); }},
      {"Q2_K", {2, 4, 2, 16}, q2_k},
      {"Q3_K", {2, 4, 2, 16}, q3_k},
      {"Q4_K", {2, 2, 2, 32}, q4_k},
      {"Q5_K", {2, 2, 2, 32}, q5_k},
      {"Q6_K", {2, 2, 2, 2, 16}, q6_k},
      {"Q8_K", {256}, [](const Blocks& b) { return ops::reinterpreted(b.word32(0), float32) * b.signed_byte(4, {1}); }},
      {"IQ4_XS", {4, 2, 2, 16}, iq4_xs},
  };
  return *std::ranges::find(decoders, type, &BlockDecoder::type);
}

/// No other thread has seen the nodes that are pending.
void mark_as_decoding(const graph::NodePtr& node) {
  if (!node || node->buffer || std::exchange(node->is_decoding, true)) return;
  for (const graph::NodePtr& input : node->inputs) mark_as_decoding(input);
}

}  // namespace

Tensor dequantized(const Tensor& bytes, const Quantized& quantized) {
  if (bytes.size() == 0) return zeros(quantized.shape, {.dtype = float32, .device = bytes.device()});
  const BlockDecoder& decoder = decoder_of(quantized.type);
  const Blocks blocks(bytes, quantized.shape, decoder.axes);
  if (core::node_of(bytes)->is_streamed()) return reshape(decoder.decode(blocks), quantized.shape);

  // Weights are no pending work: nothing is to evaluate them unasked, and there may be thousands.
  const engine::RecordOnly record_only;
  const Tensor weights = decoder.decode(blocks);
  const graph::NodePtr& node = core::node_of(weights);
  mark_as_decoding(node);
  std::int64_t stride = 1;
  for (std::size_t axis = decoder.axes.size(); axis-- > 0;)
    node->block_strides |= static_cast<std::uint16_t>(stride *= decoder.axes[axis]);
  return reshape(weights, quantized.shape);
}

}  // namespace tenure::io
