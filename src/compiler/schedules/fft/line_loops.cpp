// The FFT on a CPU. Each lane of a vector has a line of its own, so the butterflies need no shuffles. The passes go back
// and forth between two buffers in the cache. Lines that lie along memory are transposed on their way in and out.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "compiler/schedules/fft/stage.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules::fft {
namespace {

using tracing::Array;
using Visit = std::function<void(const Position&)>;


/// So many elements of each line are transposed at a time, which stay in the first-level cache.
const std::int64_t chunk_elements = knob("K_CHUNK", 128);
/// How many rows ahead a column is prefetched.
const std::int64_t prefetch_rows = knob("K_AHEAD", 12);

void for_each(std::int64_t count, const Visit& visit) {
  tracing::for_range(int64, 0, count, 1, [&](const Value& position) { visit({position, count}); });
}

/// Visits the starts of runs of `length` that cover `count` positions. The last overlaps the one before, so that no run
/// is partial unless it is the only one.
void for_each_run(std::int64_t count, std::int64_t length, const std::function<void(const Value&)>& visit) {
  if (count <= length) return visit(0);
  tracing::for_range(int64, 0, count, length,
                     [&](const Value& first) { visit(count % length == 0 ? first : lesser(first, count - length)); });
}

/// The lines' elements, a vector for each part of each.
class Buffer {
 public:
  Buffer(DType part, std::int64_t points, int lanes)
      : lanes_(lanes), array_(Array::shared(part, (2 * (points + lanes) + spare_vectors) * lanes)) {}

  void store(const Value& position, const Value& element) const {
    const Values parts = parts_of(element);
    for (int part = 0; part < std::ssize(parts); ++part) array_.store((position * std::ssize(parts) + part) * lanes_, parts[part]);
  }

  Source source(DType dtype) const {
    return [this, count = part_count(dtype)](const Value& /*line*/, const Position& position) {
      Values parts(count);
      for (int part = 0; part < count; ++part)
        parts[part] = array_.load_run((convert(position.value(), int64) * count + part) * lanes_, lanes_);
      return from_parts(parts);
    };
  }

 private:
  /// They also keep the same element of the two buffers out of one cache set.
  static constexpr std::int64_t spare_vectors = 22;

  int lanes_;
  Array array_;
};

/// A chunk of each line, with neighbouring elements in a vector.
class Chunk {
 public:
  Chunk(DType dtype, std::int64_t length, int lanes)
      : parts_(part_count(dtype)),
        lanes_(lanes),
        pitch_(round_up(length, lanes) + lanes),
        array_(Array::shared(part_dtype(dtype), pitch_ * parts_ * lanes)) {}

  void store(const Value& line, const Value& first, const Value& elements) const {
    const Values parts = parts_of(elements);
    for (int part = 0; part < parts_; ++part) array_.store(index(line, part, first), parts[part]);
  }

  /// From `position` on, or at each of its lanes.
  Value load(const Value& line, const Value& position, const Value& mask = true) const {
    Values parts(parts_);
    for (int part = 0; part < parts_; ++part) {
      const Value at = index(line, part, position);
      parts[part] = at.lanes() == 1 ? array_.load_run(at, lanes_) : array_.load(at, mask);
    }
    return from_parts(parts);
  }

 private:
  Value index(const Value& line, int part, const Value& position) const {
    return (line * parts_ + part) * pitch_ + convert(position, int64);
  }

  int parts_;
  int lanes_;
  std::int64_t pitch_;
  Array array_;
};

/// Vector `i` of the result has lane `i` of each of these.
Values transposed(const Values& vectors) {
  std::vector<Values> planes(part_count(vectors[0].dtype()));
  for (const Value& vector : vectors) {
    const Values parts = parts_of(vector);
    for (std::size_t part = 0; part < parts.size(); ++part) planes[part].push_back(parts[part]);
  }
  for (Values& plane : planes) transpose_block(plane);
  Values result;
  for (std::size_t i = 0; i < vectors.size(); ++i)
    result.push_back(planes.size() == 1 ? planes[0][i] : from_parts({planes[0][i], planes[1][i]}));
  return result;
}

/// As many lines as a vector has lanes, of which the first `count` exist.
struct Tile {
  Value first;
  Value count;
};

class LoopKernel {
 public:
  explicit LoopKernel(const LinePlan& plan) : plan_(plan) {
    for (const Stage& stage : plan.stages) stages_.emplace_back(stage);
  }

  void run() {
    const Value run_lines = tracing::scalar_argument(int64);
    const Value tile_count = tracing::scalar_argument(int64);
    const Value task_tiles = tracing::scalar_argument(int64);
    const Value run_tiles = (run_lines + (lanes_ - 1)) / lanes_;
    const Value first = tracing::group_id(int64) * task_tiles;
    tracing::for_range(int64, first, lesser(first + task_tiles, tile_count), 1, [&](const Value& number) {
      const Value within = number % run_tiles * lanes_;
      tile_ = {number / run_tiles * run_lines + within, plan_.is_ragged ? lesser(run_lines - within, lanes_) : lanes_};
      run_tile();
    });
  }

 private:
  void run_tile() {
    Source results;
    for (TracedStage& stage : stages_) {
      const Buffer& given = next_buffer();
      results || stage.input.port.is_across ? read_across(stage.input, results, given) : read_along(stage.input, given);
      Source points = stage.packed(given.source(stage.transform.input_dtype()), {}, lanes_);
      for (const Pass& pass : stage.passes) points = run_pass(stage, pass, points);
      results = stage.unpacked(points);
      for (TracedPort& epilogue : stage.epilogues)
        epilogue.port.is_across ? write_across(epilogue, results) : write_along(stage, epilogue, results);
    }
  }

  const Buffer& next_buffer() { return buffers_[turn_++ % 2]; }

  Source run_pass(const TracedStage& stage, const Pass& pass, const Source& source) {
    const Buffer& buffer = next_buffer();
    const auto run_butterfly = [&](const Value& block, const Value& phase) {
      Values points;
      for (std::int64_t q = 0; q < pass.radix; ++q)
        points.push_back(source(0, {block * pass.span + phase, pass.butterflies, q * pass.butterflies}));
      points = stage.run(pass, points, phase);
      for (std::int64_t q = 0; q < pass.radix; ++q) buffer.store((block * pass.radix + q) * pass.span + phase, points[q]);
    };
    for_each(pass.butterflies / pass.span, [&](const Position& block) {
      if (pass.span == 1) return run_butterfly(block.base, 0);
      for_each(pass.span, [&](const Position& phase) { run_butterfly(block.base, phase.base); });
    });
    return buffer.source(stage.transform.dtype);
  }

  /// Visits each position of the port with the tile's lines in the lanes.
  void for_each_across(TracedPort& port, const Source& results, const std::function<void(Point&, const Value&)>& body) const {
    const std::size_t line_axis = port.port.line_axis();
    Point lines = port.at_line(tile_.first).across(line_axis - 1, lanes_);
    if (plan_.is_ragged) lines = lines.only_first(tile_.count);
    for_each(port.port.length(), [&](const Position& position) {
      Point point = port.at(lines, position, [&](const Position& at) { return results(0, at); });
      const std::vector<Access>& accesses = port.frame.region().accesses;
      for (std::size_t access = 0; access < accesses.size(); ++access) {
        const bool is_cached = std::ranges::count(port.port.launch.tuning.uncached, access) == 0;
        if (accesses[access].touches_memory() && is_cached) point.prefetch(access, line_axis, prefetch_rows);
      }
      body(point, position.base);
    });
  }

  void read_across(TracedPort& port, const Source& results, const Buffer& buffer) const {
    for_each_across(port, results, [&](Point& point, const Value& position) { buffer.store(position, port.element(point)); });
  }

  void write_across(TracedPort& port, const Source& results) const {
    for_each_across(port, results, [&](Point& point, const Value&) { point.store(port.frame.region().outputs); });
  }

  /// Chunks of about equal lengths, so that the last overlaps little.
  std::int64_t chunk_length(std::int64_t length) const {
    return std::min(length, round_up(ceil_div(length, ceil_div(length, chunk_elements)), lanes_));
  }

  /// Visits the vectors of a part of a line, and gives their positions within that part too.
  void for_each_vector(const TracedPort& port, const Value& line, std::int64_t length,
                       const std::function<void(const Point&, const Value&)>& body) const {
    Point start = port.at_line(tile_.first + line).across(port.port.line_axis(), lanes_);
    if (length < lanes_) start = start.only_first(length);
    for_each_run(length, lanes_, [&](const Value& first) { body(start, first); });
  }

  void read_along(TracedPort& port, const Buffer& buffer) const {
    const Region& region = port.frame.region();
    const std::int64_t length = chunk_length(port.port.length());
    const Chunk chunk(region.exprs[region.outputs[0].expr].dtype, length, lanes_);
    for_each_run(port.port.length(), length, [&](const Value& start) {
      for_each(lanes_, [&](const Position& line) {
        // A lane without a line repeats the last.
        for_each_vector(port, lesser(line.base, tile_.count - 1), length, [&](const Point& on_line, const Value& first) {
          const Point point = port.at(on_line, {start + first, port.port.length()}, {});
          for (std::size_t access = 0; access < region.accesses.size(); ++access) {
            if (region.accesses[access].kind == AccessKind::Read && knob("K_PRE", 1)) point.prefetch(access, port.port.line_axis(), length);
          }
          chunk.store(line.base, first, port.element(point));
        });
      });
      for_each_run(length, lanes_, [&](const Value& first) {
        Values vectors(lanes_);
        for (int line = 0; line < lanes_; ++line) vectors[line] = chunk.load(line, first);
        vectors = transposed(vectors);
        for (int i = 0; i < std::min<std::int64_t>(lanes_, length); ++i) buffer.store(start + first + i, vectors[i]);
      });
    });
  }

  /// A port that reads its results in order takes them a chunk at a time. Any other needs whole lines.
  void write_along(const TracedStage& stage, TracedPort& port, const Source& results) const {
    const std::optional<std::int64_t> run_start = port.port.run_start();
    const std::int64_t wanted = run_start ? port.port.length() : stage.transform.output_length();
    const std::int64_t length = run_start ? chunk_length(wanted) : wanted;
    const std::int64_t written = run_start ? length : port.port.length();
    const std::int64_t offset = run_start.value_or(0);
    const Chunk chunk(stage.transform.output_dtype(), length, lanes_);
    for_each_run(wanted, length, [&](const Value& start) {
      for_each_run(length, lanes_, [&](const Value& first) {
        const std::int64_t count = std::min<std::int64_t>(lanes_, length);
        Values vectors(lanes_);
        for (int i = 0; i < lanes_; ++i)
          vectors[i] = i < count ? results(0, {start + first, wanted - count + 1, offset + i}) : vectors[0];
        vectors = transposed(vectors);
        for (int line = 0; line < lanes_; ++line) chunk.store(line, first, vectors[line]);
      });
      tracing::for_range(int64, 0, tile_.count, 1, [&](const Value& line) {
        for_each_vector(port, line, written, [&](const Point& on_line, const Value& first) {
          const auto read = [&](const Position& at) {
            if (run_start) return chunk.load(line, first);
            // A position that is the same in all lanes comes without the bounds of one that starts a run.
            const bool is_run = at.count == port.port.length();
            return chunk.load(line, is_run ? at.value() : at.value().as({int32, lanes_}), on_line.mask());
          };
          port.at(on_line, {start + first, port.port.length()}, read).store(port.frame.region().outputs);
        });
      });
    });
  }

  const LinePlan& plan_;
  const int lanes_ = plan_.lines;
  const Transform& first_ = plan_.stages[0].transform;
  const std::array<Buffer, 2> buffers_ = {Buffer(part_dtype(first_.dtype), first_.points(), lanes_),
                                          Buffer(part_dtype(first_.dtype), first_.points(), lanes_)};
  std::size_t turn_ = 0;
  std::deque<TracedStage> stages_;
  Tile tile_;
};

/// A large write bypasses the caches if it fills whole cache lines.
void find_uncached_writes(Port& port, int lanes, const ir::Target& target) {
  const Region& region = port.launch.region;
  const std::size_t axis = port.line_axis() - (port.is_across ? 1 : 0);
  for (const Output& output : region.outputs) {
    const Access& access = region.accesses[output.access];
    const std::int64_t line_elements = target.cache_line_elements(access.dtype);
    const auto is_unaligned = [&](std::int64_t stride) { return stride % line_elements != 0; };
    const std::int64_t size_bytes = region.count_of(AxisRole::Outer) * static_cast<std::int64_t>(itemsize(access.dtype));
    if (size_bytes >= target.last_level_cache_bytes && access.layout.stride(axis) == 1 && knob("K_NT", 1) &&
        std::ranges::count_if(access.layout.strides, is_unaligned) == 1 && (!port.is_across || lanes >= line_elements)) {
      port.launch.tuning.uncached.push_back(output.access);
    }
  }
}

}  // namespace

void configure_line_loops(LinePlan& plan, const ir::Target& target) {
  // Where the lanes of an access lie across the lines, a tile stays within one run along the batch's last axis.
  std::int64_t run_lines = plan.line_count;
  const auto note = [&](const Port& port) { run_lines = std::gcd(run_lines, port.launch.region.axes[port.line_axis() - 1].extent); };
  for (const Stage& stage : plan.stages) {
    if (stage.input.is_across || &stage != plan.stages.data()) note(stage.input);
    for (const Port& epilogue : stage.epilogues) {
      if (epilogue.is_across) note(epilogue);
    }
  }
  const Transform& transform = plan.stages[0].transform;
  const std::int64_t widest = target.vector_bytes / static_cast<std::int64_t>(itemsize(part_dtype(transform.dtype)));
  plan.lines = static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::min(widest, run_lines))));
  plan.is_ragged = run_lines % plan.lines != 0;
  for (Stage& stage : plan.stages) {
    stage.input.is_paired = false;
    for (Port& epilogue : stage.epilogues) {
      epilogue.is_paired = false;
      find_uncached_writes(epilogue, plan.lines, target);
    }
  }
  const std::int64_t tiles = plan.line_count / run_lines * ceil_div(run_lines, plan.lines);
  const std::int64_t task_tiles = ceil_div(task_elements / 2, transform.points() * plan.lines);
  plan.group_count = ceil_div(tiles, task_tiles);
  plan.parameters = {run_lines, tiles, task_tiles};
}

void trace_line_loops(const LinePlan& plan) { LoopKernel(plan).run(); }

}  // namespace tenure::schedules::fft
