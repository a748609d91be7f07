#include "compiler/schedules/contraction/slabs.hpp"

#include <algorithm>

#include "compiler/ir/matrix.hpp"
#include "compiler/schedules/reduce/teams.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

constexpr int word_bytes = 4;
constexpr int piece_words = 4;

int elements_in_word(DType factor) { return word_bytes / static_cast<int>(itemsize(factor)); }

/// `value / divisor`, for a power of two and a value that is not negative.
Value shifted(const Value& value, int divisor) {
  return divisor == 1 ? value : value >> std::countr_zero(static_cast<unsigned>(divisor));
}

}  // namespace

DType summed_as(DType dtype) { return is_integer(dtype) && itemsize(dtype) < 4 ? int32 : dtype; }

int SlabShape::piece_length() const { return is_words() ? piece_words * elements_in_word(factor) : group_vector_lanes; }

// The padding keeps neighbouring runs in different banks.
int SlabShape::pitch() const {
  if (!is_words()) return lines + group_vector_lanes;
  if (unit == Tiling::Unit::Group) return ir::product_side / elements_in_word(factor);
  return (has_runs_along_depth() ? depth : lines) / elements_in_word(factor) + piece_words;
}

int SlabShape::stage_size() const {
  return pitch() * (has_runs_along_depth() || unit == Tiling::Unit::Group ? lines : depth);
}

Staging choose_staging(const Region& region, const Operand& operand, SlabShape shape) {
  Staging& staging = shape.staging = {.is_along_depth = is_along_depth(region, operand)};
  if (operand.exprs.empty() || staging.is_along_depth != shape.has_runs_along_depth()) return staging;
  const std::size_t axis = (staging.is_along_depth ? operand.depth : operand.lines).back();
  const auto allows = [&](int lanes) {
    const auto is_aligned = [&](std::size_t read) {
      const ir::Layout& layout = region.accesses[read].layout;
      for (std::size_t other = 0; other < region.axes.size(); ++other) {
        if (other != axis && layout.stride(other) % lanes != 0) return layout.stride(axis) == 0;
      }
      return layout.stride(axis) == 0 || (layout.stride(axis) == 1 && layout.offset % lanes == 0);
    };
    return region.axes[axis].extent % lanes == 0 &&
           std::ranges::all_of(reads_behind(region, operand.exprs), is_aligned);
  };
  const Expr& expr = region.exprs[operand.exprs[0]];
  staging.copies_words = shape.is_words() && expr.kind == ExprKind::Access &&
                         region.accesses[expr.source].kind == AccessKind::Read &&
                         region.accesses[expr.source].layout.stride(axis) == 1 && allows(shape.piece_length());
  staging.lanes = staging.copies_words ? shape.piece_length() : allows(group_vector_lanes) ? group_vector_lanes : 1;
  return staging;
}

std::int64_t shared_bytes_of(const Region& region, const Operand& operand, const SlabShape& shape) {
  std::size_t element_bytes = 0;
  for (const ExprId id : operand.exprs)
    element_bytes += shape.is_words() ? word_bytes : itemsize(summed_as(region.exprs[id].dtype));
  return static_cast<std::int64_t>(element_bytes) * shape.stages * shape.stage_size();
}

Slabs::Slabs(const Frame& frame, Operand operand, const SlabShape& shape, const std::optional<tracing::Array>& words,
             int start)
    : frame_(&frame), operand_(std::move(operand)), shape_(shape), start_(start) {
  for (const ExprId id : operand_.exprs) {
    const Expr& expr = frame.region().exprs[id];
    const DType dtype = shape.is_words() ? uint32 : summed_as(expr.dtype);
    arrays_.push_back(words ? *words : tracing::Array::shared(dtype, std::int64_t{shape.stages} * shape.stage_size()));
    if (shape.staging.copies_words) source_words_ = frame.access(expr.source).array.value().as_words();
  }
}

bool Slabs::is_asynchronous() const { return source_words_ && tracing::current_target().asynchronous_copies; }

Value Slabs::index_of(const Value& line, const Value& step) const {
  if (!shape_.is_words()) return step * shape_.pitch() + line;
  const Value& run = shape_.has_runs_along_depth() ? line : step;
  const Value word = shifted(shape_.has_runs_along_depth() ? step : line, elements_in_word(shape_.factor));
  if (shape_.unit != Tiling::Unit::Group) return run * shape_.pitch() + word;
  const Value block = shifted(word, shape_.pitch()) * (ir::product_side * shape_.pitch());
  return block + run * shape_.pitch() + ((word & (shape_.pitch() - 1)) ^ ((run & 7) * piece_words));
}

Slabs::Fetch Slabs::start(const Point& base, const Value& first_line, const Range& steps, const Value& stage) const {
  if (operand_.exprs.empty()) return {};
  const Staging& staging = shape_.staging;
  const DType index = frame_->index();
  const int items = tracing::current_kernel().group_size;
  const Value item = tracing::item_id(int32);
  const bool is_deep = shape_.has_runs_along_depth();
  // A piece covers this many lines and steps, and so many of them cover the slab.
  const int piece_lines = is_deep ? 1 : shape_.piece_length();
  const int piece_steps = is_deep ? shape_.piece_length() : 1;
  const int count = shape_.lines / piece_lines * (shape_.depth / piece_steps);
  const int period = staging.is_along_depth ? shape_.depth / piece_steps : shape_.lines / piece_lines;
  const Value last_line = frame_->count(operand_.lines) - (is_deep ? 1 : staging.lanes);
  const Value last_step = steps.end - (is_deep ? staging.lanes : 1);

  Fetch fetch;
  for (int first = 0; first < count; first += items) {
    // Neighbouring items read neighbouring addresses.
    const Value near = period <= items ? item & (period - 1) : item + first % period;
    const Value far =
        period <= items ? shifted(item, period) + first / period : tracing::constant(int32, first / period);
    const Value line = (staging.is_along_depth ? far : near) * piece_lines;
    const Value step = (staging.is_along_depth ? near : far) * piece_steps;
    Fetch::Piece piece{start_of(stage) + index_of(line, step), count < items ? item < count : Value(true)};
    for (int lane = 0; lane < shape_.piece_length(); lane += staging.lanes) {
      // Coordinates are clamped, so that no load needs a mask.
      const Value own_step = steps.begin + convert(step, index) + (is_deep ? lane : 0);
      const Value own_line = first_line + convert(line, index) + (is_deep ? 0 : lane);
      Point point =
          base.at(operand_.lines, lesser(own_line, last_line)).at(operand_.depth, lesser(own_step, last_step));
      if (staging.lanes > 1) point = point.across((is_deep ? operand_.depth : operand_.lines).back(), staging.lanes);
      if (!source_words_) point.start_reads(operand_.exprs);
      piece.points.push_back(std::move(point));
      piece.is_inside.push_back(own_step < steps.end);
    }
    if (source_words_) {
      const std::size_t access = frame_->region().exprs[operand_.exprs[0]].source;
      const Value from = shifted(piece.points[0].position_in(access), elements_in_word(shape_.factor));
      if (is_asynchronous()) {
        const ir::MatrixAttribute copy{static_cast<std::uint16_t>(array().memory()),
                                       static_cast<std::uint16_t>(source_words_->memory())};
        tracing::if_then(piece.is_own, [&] {
          tracing::emit(ir::Op::StartCopy, {uint32}, {piece.index, from, piece.is_inside[0]}, copy.bits());
        });
        continue;
      }
      piece.words = source_words_->load_run(from, piece_words);
    }
    fetch.pieces.push_back(std::move(piece));
  }
  return fetch;
}

void Slabs::finish(Fetch& fetch) const {
  for (Fetch::Piece& piece : fetch.pieces) {
    for (std::size_t at = 0; at < arrays_.size(); ++at) {
      std::vector<Value> elements;
      for (std::size_t point = 0; point < piece.points.size() && !piece.words; ++point) {
        Value value = piece.points[point].value(operand_.exprs[at]);
        if (!shape_.is_words()) value = convert(value, summed_as(value.dtype()));
        value = select(piece.is_inside[point], value, 0);
        for (int lane = 0; lane < shape_.staging.lanes; ++lane) elements.push_back(extract(value, lane));
      }
      const Value stored = piece.words ? select(piece.is_inside[0], *piece.words, 0)
                                       : tracing::pack(shape_.is_words() ? packed_words(elements) : elements);
      tracing::if_then(piece.is_own, [&] { arrays_[at].store(piece.index, stored); });
    }
  }
}

void commit_slabs(bool is_asynchronous) {
  if (is_asynchronous) tracing::emit(ir::Op::CommitCopies, {uint32});
}

void await_slabs(bool is_asynchronous, int pending) {
  const ir::MatrixAttribute batches{.count = static_cast<std::uint8_t>(pending)};
  if (is_asynchronous) tracing::emit(ir::Op::AwaitCopies, {uint32}, {}, batches.bits());
}

std::vector<Value> packed_words(const std::vector<Value>& elements) {
  const DType dtype = elements[0].dtype();
  const auto in_word = static_cast<std::size_t>(elements_in_word(dtype));
  std::vector<Value> words;
  for (std::size_t at = 0; at < elements.size(); ++at) {
    const Value bits = convert(bitcast(elements[at], itemsize(dtype) == 1 ? uint8 : uint16), uint32);
    if (at % in_word == 0) {
      words.push_back(bits);
    } else {
      words.back() = words.back() | (bits << (at % in_word * bit_width(dtype)));
    }
  }
  return words;
}

}  // namespace tenure::schedules
