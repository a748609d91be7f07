// The FFT on a CPU. Each lane of a vector has a line of its own, so the butterflies need no shuffles. The passes go
// back and forth between two buffers in the cache. Lines that lie along memory are transposed on their way in and out.
#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/schedules/fft/stage.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules::fft {
namespace {

using tracing::Array;
using Visit = std::function<void(const Position&)>;

/// So many elements of each line are transposed at a time, which stay in the first-level cache.
constexpr std::int64_t chunk_elements = 64;
/// How many rows ahead a column is prefetched.
constexpr std::int64_t prefetch_rows = 16;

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

/// The lines' elements, a vector for each part of each. It is one half of an array.
class Buffer {
 public:
  Buffer(DType dtype, std::int64_t points, int lanes)
      : lanes_(lanes),
        size_((part_count(dtype) * (points + lanes) + spare_vectors) * lanes),
        array_(Array::shared(part_dtype(dtype), 2 * size_)) {}

  /// The half that has the lines after so many passes more.
  Buffer after(const Value& passes) const {
    Buffer other = *this;
    other.half_ = (half_ + passes) & 1;
    return other;
  }

  void store(const Value& position, const Value& element) const {
    const Values parts = parts_of(element);
    for (int part = 0; part < std::ssize(parts); ++part)
      array_.store(index(position * std::ssize(parts) + part), parts[part]);
  }

  Source source(DType dtype) const {
    return [*this, count = part_count(dtype)](const Value& /*line*/, const Position& position) {
      Values parts(count);
      for (int part = 0; part < count; ++part)
        parts[part] = array_.load_run(index(convert(position.value(), int64) * count + part), lanes_);
      return from_parts(parts);
    };
  }

 private:
  /// They also keep the same element of the two halves out of one cache set.
  static constexpr std::int64_t spare_vectors = 22;

  Value index(const Value& vector) const { return half_ * size_ + vector * lanes_; }

  int lanes_;
  std::int64_t size_;
  Array array_;
  Value half_ = 0;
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
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    Values parts(planes.size());
    for (std::size_t part = 0; part < parts.size(); ++part) parts[part] = planes[part][i];
    result.push_back(from_parts(parts));
  }
  return result;
}

/// A chunk of each line, with neighbouring elements in a vector.
class Chunk {
 public:
  Chunk(DType dtype, std::int64_t length, int lanes)
      : parts_(part_count(dtype)),
        length_(length),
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

  /// Takes the elements from `start` on.
  void fill(const Source& source, const Position& start) const {
    const std::int64_t count = std::min<std::int64_t>(lanes_, length_);
    for_each_run(length_, lanes_, [&](const Value& first) {
      const Position position{start.base + first, start.count + length_ - count, start.offset};
      Values vectors(lanes_);
      for (int i = 0; i < lanes_; ++i) vectors[i] = i < count ? source(0, position + i) : vectors[0];
      vectors = transposed(vectors);
      for (int line = 0; line < lanes_; ++line) store(line, first, vectors[line]);
    });
  }

  /// Gives the elements to the buffer from `start` on. A lane without a line repeats the last.
  void drain(const Buffer& buffer, const Value& start, const Value& line_count) const {
    for_each_run(length_, lanes_, [&](const Value& first) {
      Values vectors(lanes_);
      for (int line = 0; line < lanes_; ++line) vectors[line] = load(lesser(line, line_count - 1), first);
      vectors = transposed(vectors);
      for (int i = 0; i < std::min<std::int64_t>(lanes_, length_); ++i) buffer.store(start + first + i, vectors[i]);
    });
  }

 private:
  Value index(const Value& line, int part, const Value& position) const {
    return (line * parts_ + part) * pitch_ + convert(position, int64);
  }

  int parts_;
  std::int64_t length_;
  int lanes_;
  std::int64_t pitch_;
  Array array_;
};

/// As many lines as a vector has lanes, of which the first `count` exist.
struct Tile {
  Value first;
  Value count;
};

/// Whether the port has one output of such parts, which depends on its line only through what it reads on chip.
bool is_alike_for_all_lines(const Port& port, DType part) {
  const Region& region = port.launch.region;
  const ExprId element = region.outputs[0].expr;
  return region.outputs.size() == 1 && part_dtype(region.exprs[element].dtype) == part &&
         (varying_axes(region)[element] & first_axes(port.line_axis())) == 0;
}

/// The lines that a port may read on chip. The kernel's first input has none.
struct Results {
  const Transform* transform = nullptr;
  Source source = {};
};

/// Prefetches the row of a tile of columns that is so many rows after `point`.
void prefetch_row(const TracedPort& port, const Point& point, const Value& rows) {
  const std::size_t line_axis = port.port.line_axis();
  const std::vector<Access>& accesses = port.frame.region().accesses;
  for (std::size_t access = 0; access < accesses.size(); ++access) {
    if (!accesses[access].touches_memory()) continue;
    // A row that is not aligned starts in a cache line that the tile before has fetched, and ends in a further one.
    const int skipped =
        std::min(point.lanes(), tracing::current_target().cache_line_elements(accesses[access].dtype)) - 1;
    point.at(line_axis - 1, point.coordinate(line_axis - 1) + skipped).prefetch(access, line_axis, rows);
  }
}

/// Whether the passes are slow enough to hide memory's latency behind them. A long complex FFT on 16 cores waits for
/// its bandwidth, and takes a quarter longer if it looks ahead.
bool looks_ahead(const Transform& transform) { return is_field(transform.dtype); }

/// Each row of a tile of columns is in another page, which the hardware does not prefetch. So the butterflies share out
/// the rows that will be read or written after the passes, and memory works while they compute.
class Lookahead {
 public:
  explicit Lookahead(const TracedStage& stage) : stage_(stage), row_(tracing::constant(int64, 0)) {}

  void add(const TracedPort& port, const Tile& tile, int lanes) {
    if (port.port.is_across && looks_ahead(stage_.transform))
      tiles_.emplace_back(&port, port.at_line(tile.first).across(port.port.line_axis() - 1, lanes));
  }

  /// For one butterfly.
  void advance(const Pass& pass) const {
    const Value first = row_.get();
    const std::int64_t rows = ceil_div(pass.radix, std::ssize(stage_.passes));
    for (const auto& [port, lines] : tiles_) {
      for (std::int64_t row = 0; row < rows; ++row)
        prefetch_row(*port, lines.at(port->port.line_axis(), lesser(first + row, port->port.length() - 1)), 0);
    }
    row_.set(first + rows);
  }

 private:
  const TracedStage& stage_;
  tracing::Variable row_;
  std::vector<std::pair<const TracedPort*, Point>> tiles_;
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
    const auto tile_at = [&](const Value& number) {
      const Value within = number % run_tiles * lanes_;
      return Tile{number / run_tiles * run_lines + within,
                  plan_.is_ragged ? lesser(run_lines - within, lanes_) : lanes_};
    };
    tracing::for_range(int64, first, lesser(first + task_tiles, tile_count), 1, [&](const Value& number) {
      tile_ = tile_at(number);
      next_tile_ = tile_at(number + 1);
      run_tile();
    });
  }

 private:
  void run_tile() {
    Results results;
    Buffer buffer(first_.dtype, first_.points(), lanes_);
    for (TracedStage& stage : stages_) {
      run_port(stage.input, results, &buffer);
      run_passes(stage, buffer);
      results = {&stage.transform, stage.unpacked(buffer.after(stage.passes.size()).source(first_.dtype))};
      for (TracedPort& epilogue : stage.epilogues) run_port(epilogue, results, nullptr);
      buffer = buffer.after(stage.passes.size() + 1);
    }
  }

  /// An input's elements go to `buffer`, and an epilogue's to memory.
  void run_port(TracedPort& port, const Results& results, const Buffer* buffer) const {
    port.port.is_across ? run_across(port, results, buffer) : run_along(port, results, buffer);
  }

  /// Later passes of one radix share their code, which takes most of the time to compile.
  void run_passes(const TracedStage& stage, const Buffer& given) const {
    const std::vector<Pass>& passes = stage.passes;
    Lookahead ahead(stage);
    if (&stage == &stages_.front()) ahead.add(stage.input, next_tile_, lanes_);
    for (const TracedPort& epilogue : stage.epilogues) ahead.add(epilogue, tile_, lanes_);
    run_pass(stage, passes[0], 1, stage.packed(given.source(stage.transform.input_dtype()), {}, lanes_), given.after(1),
             ahead);
    for (std::size_t first = 1, end = 1; first < passes.size(); first = end) {
      const Pass& pass = passes[first];
      const std::size_t alike = passes.size() - (stage.transform.has_reversed_output() ? 1 : 0);
      end = first + 1;
      while (end < alike && passes[end].radix == pass.radix) ++end;
      const tracing::Variable span(tracing::constant(int64, pass.span));
      tracing::for_range(int64, first, end, 1, [&](const Value& counter) {
        const bool is_alone = end - first == 1;
        const Value number = is_alone ? first : counter;
        run_pass(stage, pass, is_alone ? pass.span : span.get(), given.after(number).source(first_.dtype),
                 given.after(number + 1), ahead);
        span.set(span.get() * pass.radix);
      });
    }
  }

  /// `pass` itself, or the one of its radix with this span whose twiddles follow those of `pass`.
  static void run_pass(const TracedStage& stage, const Pass& pass, const Value& span, const Source& source,
                       const Buffer& buffer, const Lookahead& ahead) {
    const Value earlier_butterflies = (span - pass.span) / std::max<std::int64_t>(pass.radix - 1, 1);
    const auto run_butterfly = [&](const Value& first, const Value& phase) {
      ahead.advance(pass);
      const Position butterfly{first + phase, pass.butterflies};
      Values points;
      for (std::int64_t q = 0; q < pass.radix; ++q)
        points.push_back(source(0, stage.point_position(pass, butterfly, q)));
      points = stage.run(pass, points, earlier_butterflies + phase);
      for (std::int64_t q = 0; q < pass.radix; ++q) {
        const bool is_last = &pass == &stage.passes.back();
        buffer.store(is_last ? stage.result_position(butterfly, q).value() : first * pass.radix + phase + q * span,
                     points[q]);
      }
    };
    tracing::for_range(int64, 0, pass.butterflies, span, [&](const Value& first) {
      if (span.is(1)) return run_butterfly(first, 0);
      tracing::for_range(int64, 0, span, 1, [&](const Value& phase) { run_butterfly(first, phase); });
    });
  }

  /// Goes through the positions with the tile's lines in the lanes.
  void run_across(TracedPort& port, const Results& results, const Buffer* buffer) const {
    const std::size_t line_axis = port.port.line_axis();
    Point lines = port.at_line(tile_.first).across(line_axis - 1, lanes_);
    if (plan_.is_ragged) lines = lines.only_first(tile_.count);
    for_each(port.port.length(), [&](const Position& position) {
      Point point = port.at(lines, position, [&](const Position& at) { return results.source(0, at); });
      prefetch_row(port, point, prefetch_rows);
      buffer != nullptr ? buffer->store(position.base, port.element(point)) : point.store(port.frame.region().outputs);
    });
  }

  /// Goes along each line in vectors, a chunk at a time. A port that does not read its results in order is computed
  /// before they are transposed if it can be, since it then needs no gathers, and otherwise takes whole lines.
  void run_along(TracedPort& port, const Results& results, const Buffer* buffer) const {
    const Region& region = port.frame.region();
    const std::size_t line_axis = port.port.line_axis();
    const std::int64_t total = port.port.length();
    const ExprId element = region.outputs[0].expr;
    std::optional<std::int64_t> run_start = results.transform != nullptr ? port.port.run_start() : 0;
    const bool is_early = !run_start && is_alike_for_all_lines(port.port, part_dtype(first_.dtype));
    const Source early = [&](const Value& /*line*/, const Position& position) {
      const Point lines = port.at_line(tile_.first).across(line_axis - 1, lanes_);
      return port.element(port.at(lines, position, [&](const Position& at) { return results.source(0, at); }));
    };
    if (is_early) run_start = 0;
    // Chunks have about equal lengths, so that the last overlaps little.
    const std::int64_t length =
        run_start ? std::min(total, round_up(ceil_div(total, ceil_div(total, chunk_elements)), lanes_)) : total;
    const std::int64_t read_length = run_start ? length : results.transform->output_length();
    std::optional<Chunk> read;
    std::optional<Chunk> made;
    if (results.transform != nullptr)
      read.emplace(is_early ? region.exprs[element].dtype : results.transform->output_dtype(), read_length, lanes_);
    if (buffer != nullptr) made.emplace(region.exprs[element].dtype, length, lanes_);

    for_each_run(total, length, [&](const Value& start) {
      if (read) read->fill(is_early ? early : results.source, {start, total - length + 1, run_start.value_or(0)});
      tracing::for_range(int64, 0, tile_.count, 1, [&](const Value& line) {
        Point on_line = port.at_line(tile_.first + line).across(line_axis, lanes_);
        if (length < lanes_) on_line = on_line.only_first(length);
        for_each_run(length, lanes_, [&](const Value& first) {
          Point point = port.at(on_line, {start + first, total}, [&](const Position& at) {
            if (run_start) return read->load(line, first);
            return read->load(line, at.is_anywhere() ? at.value().as({int32, lanes_}) : at.value(), on_line.mask());
          });
          if (is_early) point.define(element, read->load(line, first));
          for (std::size_t access = 0; access < region.accesses.size(); ++access) {
            if (region.accesses[access].kind == AccessKind::Read) point.prefetch(access, line_axis, length);
          }
          made ? made->store(line, first, port.element(point)) : point.store(region.outputs);
        });
      });
      if (made) made->drain(*buffer, start, tile_.count);
    });
  }

  const LinePlan& plan_;
  const int lanes_ = plan_.lines;
  const Transform& first_ = plan_.stages[0].transform;
  std::deque<TracedStage> stages_;
  Tile tile_;
  Tile next_tile_;
};

/// A large write along the lines bypasses the caches, if each starts at a cache line.
void find_uncached_writes(Port& port, const ir::Target& target) {
  const Region& region = port.launch.region;
  for (const Output& output : region.outputs) {
    const Access& access = region.accesses[output.access];
    const auto is_unaligned = [&](std::int64_t stride) {
      return stride % target.cache_line_elements(access.dtype) != 0;
    };
    const std::int64_t size_bytes =
        region.count_of(AxisRole::Outer) * static_cast<std::int64_t>(itemsize(access.dtype));
    if (size_bytes >= target.last_level_cache_bytes && access.layout.stride(port.line_axis()) == 1 &&
        std::ranges::count_if(access.layout.strides, is_unaligned) == 1) {
      port.launch.tuning.uncached.push_back(output.access);
    }
  }
}

}  // namespace

void configure_line_loops(LinePlan& plan, const ir::Target& target) {
  // Where the lanes of an access lie across the lines, a tile stays within one run along the batch's last axis.
  std::int64_t run_lines = plan.line_count;
  const auto note = [&](const Port& port) {
    run_lines = std::gcd(run_lines, port.launch.region.axes[port.line_axis() - 1].extent);
  };
  for (Stage& stage : plan.stages) {
    // Between two transforms, the lines stay in their lanes unless they read different memory.
    const auto is_common = [&](const Access& access) {
      return !access.touches_memory() || access.layout.stride(stage.input.line_axis() - 1) == 0 ||
             access.layout.stride(stage.input.line_axis()) == 0;
    };
    if (&stage != plan.stages.data() && std::ranges::all_of(stage.input.launch.region.accesses, is_common))
      stage.input.is_across = true;
    if (stage.input.is_across) note(stage.input);
    for (const Port& epilogue : stage.epilogues) {
      if (epilogue.is_across) note(epilogue);
    }
  }
  const Transform& transform = plan.stages[0].transform;
  std::int64_t widest = target.vector_bytes / static_cast<std::int64_t>(itemsize(part_dtype(transform.dtype)));
  const std::int64_t line_elements = target.cache_line_elements(transform.dtype);
  if (is_any_across(plan)) widest = std::max(widest, line_elements);
  // Each row costs a walk of the page table. With two cache lines of it, a long NTT takes a sixth less time on Zen.
  // A point of several parts would need too many registers for that.
  const Stage& last = plan.stages.back();
  if (plan.stages[0].input.is_across && std::ranges::all_of(last.epilogues, &Port::is_across) &&
      part_count(transform.dtype) == 1 && run_lines % (2 * line_elements) == 0)
    widest = 2 * line_elements;
  plan.lines = static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::min(widest, run_lines))));
  plan.is_ragged = run_lines % plan.lines != 0;
  for (Stage& stage : plan.stages) {
    stage.input.is_paired = false;
    for (Port& epilogue : stage.epilogues) {
      epilogue.is_paired = false;
      find_uncached_writes(epilogue, target);
    }
  }
  const std::int64_t tiles = plan.line_count / run_lines * ceil_div(run_lines, plan.lines);
  std::int64_t task_tiles = ceil_div(task_elements / 2, transform.points() * plan.lines);
  // A tile that prefetches the next one shares a task with it, if that leaves enough tasks for all threads.
  if (looks_ahead(transform)) task_tiles = std::max(task_tiles, std::min<std::int64_t>(16, tiles / 8 / target.workers));
  plan.group_count = ceil_div(tiles, task_tiles);
  plan.parameters = {run_lines, tiles, task_tiles};
}

void trace_line_loops(const LinePlan& plan) { LoopKernel(plan).run(); }

}  // namespace tenure::schedules::fft
