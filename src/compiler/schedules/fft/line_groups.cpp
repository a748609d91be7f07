// The FFT on a GPU. A team of items shares a line. In each pass an item has its butterflies in registers, and the
// results change hands in shared memory. The first pass reads device memory and the last writes it, where they can.
#include <algorithm>
#include <bit>

#include "compiler/schedules/contraction/group_tiles.hpp"
#include "compiler/schedules/fft/stage.hpp"
#include "compiler/schedules/reduce/teams.hpp"

namespace tenure::schedules::fft {
namespace {

using Kind = Transform::Kind;

/// Larger groups leave an item too few registers for its points.
constexpr int max_items = 512;
/// The bytes of all banks of shared memory, which are also those of a cache line.
constexpr std::int64_t bank_bytes = 128;

/// Of points with so many parts.
std::int64_t point_bytes(DType dtype, int parts) {
  return parts * static_cast<std::int64_t>(itemsize(part_dtype(dtype)));
}
std::int64_t points_in_banks(DType dtype, int parts) { return bank_bytes / point_bytes(dtype, parts); }
std::int64_t points_in_banks(DType dtype) { return points_in_banks(dtype, part_count(dtype)); }

std::int64_t shared_points(DType dtype, int parts, const ir::Target& target) {
  return shared_bytes_of_group(target, 3) / point_bytes(dtype, parts);
}

/// The team that leaves the fewest items idle, without needing many more registers than usual.
int team_for(const std::vector<Pass>& passes, DType dtype, int limit) {
  const auto cost_of = [&](std::int64_t team) {
    std::int64_t work = 0;
    std::int64_t held = 0;
    for (const Pass& pass : passes) {
      const std::int64_t points = ceil_div(pass.butterflies, team) * pass.radix;
      work += points * team;
      held = std::max(held, points);
    }
    const double load = static_cast<double>(held) / static_cast<double>(usual_item_points(dtype));
    return static_cast<double>(work) * (load > 1 ? 1 + (load - 1) / 2 : 1 + (1 - load) / 8);
  };
  std::int64_t best = std::min<std::int64_t>(limit, passes[0].butterflies);
  for (const Pass& pass : passes) {
    for (std::int64_t steps = 1; steps <= 16; ++steps) {
      const std::int64_t team = ceil_div(pass.butterflies, steps);
      if (team <= limit && cost_of(team) < cost_of(best)) best = team;
    }
  }
  return static_cast<int>(best);
}

/// Left to itself, NVIDIA's compiler gives an item too few registers. On an H100, 2^24 points then take 1.5 ms in place
/// of 1.2, and lines of 625 take 0.42 in place of 0.37. An item with a whole line may need any number.
int resident_groups(const LinePlan& plan) {
  const int items = plan.lines * plan.team;
  if (is_any_across(plan)) return max_items / items;
  return plan.team < 4 ? 0 : std::max(2, 640 / items);
}

/// After each `block` points of a line in shared memory, `gap` are left out.
struct Padding {
  Value of(const Value& position) const { return gap == 0 ? position : position + position / block * gap; }

  std::int64_t block = 1;
  std::int64_t gap = 0;
};

/// The group's lines in shared memory.
class Chip {
 public:
  using Store = std::function<void(const Value& line, const Value& padded_position, const Value& point)>;

  Chip(const LinePlan& plan, const std::vector<Pass>& passes)
      : dtype_(plan.stages[0].transform.dtype),
        parts_(exchanges_by_parts(plan.stages[0].transform, tracing::current_target()) ? 1 : part_count(dtype_)),
        points_(plan.stages[0].transform.points()),
        room_(shared_points(dtype_, parts_, tracing::current_target()) / plan.lines),
        pitch_(pitch_for(plan, passes)),
        array_(tracing::Array::shared(part_dtype(dtype_), parts_ * pitch_ * plan.lines)) {}

  /// Neighbouring items write runs of the pass's span, which then go to different banks.
  Padding padding_after(const Pass& pass) const {
    const std::int64_t banks = points_in_banks(dtype_, parts_);
    const std::int64_t block = pass.span * pass.radix;
    if (pass.span >= banks || block == points_) return {};
    return if_room({block, pass.span == 1 ? 1 - block % 2 : (banks - (block - pass.span) % banks) % banks});
  }

  /// In bit-reversed order, neighbouring items differ in the highest bits of their positions.
  Padding padding_for_reversal() const {
    const std::int64_t banks = points_in_banks(dtype_, parts_);
    return points_ <= banks ? Padding{} : if_room({std::max(points_ / banks, banks), 1});
  }

  /// Replaces the lines by what `write` stores, once all items have read the old ones, and gives them to `read`. Where
  /// one part fits at a time, both are called twice, and only the second call of `read` gets whole points.
  void exchange(const Padding& padding, const std::function<void(const Store&)>& write,
                const std::function<void(const Source&)>& read) {
    std::deque<Value> real_parts;
    for (int part = 0; part < part_count(dtype_); part += parts_) {
      if (std::exchange(is_in_use_, true)) tracing::barrier();
      write([&](const Value& line, const Value& place, const Value& point) {
        array_.store(parts_ * (line * pitch_ + place), parts_ > 1 ? pack(parts_of(point)) : parts_of(point)[part]);
      });
      tracing::barrier();
      read([&](const Value& line, const Position& position) {
        const bool is_separable = position.offset % padding.block == 0;
        const Value place =
            is_separable ? padding.of(position.base) + padding.of(position.offset) : padding.of(position.value());
        const Value loaded = array_.load_run(parts_ * (line * pitch_ + place), parts_);
        if (parts_ == part_count(dtype_)) {
          Values parts(parts_);
          for (int lane = 0; lane < parts_; ++lane) parts[lane] = extract(loaded, lane);
          return from_parts(parts);
        }
        if (part == 0) real_parts.push_back(loaded);
        const Value point = from_parts({real_parts.front(), loaded});
        if (part == 1) real_parts.pop_front();
        return point;
      });
    }
  }

 private:
  Padding if_room(const Padding& padding) const {
    return *padding.of(points_).integer() + points_in_banks(dtype_, parts_) <= room_ ? padding : Padding{};
  }

  /// Neighbouring items that are on different lines get different banks.
  std::int64_t pitch_for(const LinePlan& plan, const std::vector<Pass>& passes) const {
    const std::int64_t banks = points_in_banks(dtype_, parts_);
    const auto is_bit_reversed = [](const Stage& stage) { return stage.transform.is_bit_reversed; };
    std::int64_t length =
        std::ranges::any_of(plan.stages, is_bit_reversed) ? *padding_for_reversal().of(points_).integer() : points_;
    for (const Pass& pass : passes) length = std::max(length, *padding_after(pass).of(points_).integer());
    const std::int64_t step = is_any_across(plan) ? ceil_div(banks, plan.lines) : plan.team;
    const bool needs_only_odd = step == 1;
    const std::int64_t pitch = needs_only_odd ? length | 1 : length + ((step - length) % banks + banks) % banks;
    return pitch <= room_ ? pitch : length;
  }

  DType dtype_;
  int parts_;
  std::int64_t points_;
  std::int64_t room_;
  std::int64_t pitch_;
  tracing::Array array_;
  bool is_in_use_ = false;
};

/// An element that an item handles. If `is_real` is false, it only repeats another item's, and stores nothing.
struct Place {
  Value line;
  Position position;
  Value is_real;
};

/// The points of one of an item's butterflies, which is at `place`.
struct Held {
  Place place;
  Values points;
};

class GroupKernel {
 public:
  explicit GroupKernel(const LinePlan& plan) : plan_(plan) {
    for (const Stage& stage : plan.stages) stages_.emplace_back(stage);
    const DType index = plan.is_narrow ? int32 : int64;
    line_count_ = tracing::scalar_argument(index);
    first_line_ = tracing::group_id(index) * plan.lines;
  }

  void run() {
    Chip chip(plan_, stages_[0].passes);
    std::vector<Held> held = read_input(chip);
    for (std::size_t number = 0; number < stages_.size(); ++number) {
      TracedStage& stage = stages_[number];
      const bool is_last = number + 1 == stages_.size();
      bool is_across = number == 0 && stage.input.port.is_across;
      for (const Pass& pass : stage.passes) {
        for (Held& each : held) each.points = stage.run(pass, each.points, phase_of(each.place.position, pass));
        if (&pass == &stage.passes.back()) break;
        is_across = is_last && !stage.epilogues.empty() && stage.epilogues[0].port.is_across;
        exchange(chip, pass, std::exchange(held, {}),
                 [&](const Source& points) { held = read_butterflies(stage, *(&pass + 1), points, is_across); });
      }
      const auto is_direct = [&](const TracedPort& port) { return can_write_directly(stage, port.port, is_across); };
      if (is_last && std::ranges::all_of(stage.epilogues, is_direct)) {
        for (TracedPort& epilogue : stage.epilogues) write_directly(stage, epilogue, held);
        return;
      }
      exchange_results(chip, stage, std::exchange(held, {}), [&](const Source& points) {
        const Source results = stage.unpacked(points);
        for (TracedPort& epilogue : stage.epilogues) write(epilogue, results);
        if (is_last) return;
        TracedStage& next = stages_[number + 1];
        held = read_butterflies(next, next.passes[0], next.packed(elements_of(next.input, results), {}, 1), false);
      });
    }
  }

 private:
  Value item() const { return tracing::item_id(int32); }
  int group_size() const { return plan_.lines * plan_.team; }
  Value is_in_batch(const Value& line) const { return first_line_ + convert(line, first_line_.dtype()) < line_count_; }

  /// Lines past the end of the batch repeat the last.
  Point on_line(const TracedPort& port, const Value& line) const {
    return port.at_line(lesser(first_line_ + convert(line, first_line_.dtype()), line_count_ - 1));
  }

  /// The item's share of `count` positions of its team's line. With `is_across`, neighbouring items are on neighbouring
  /// lines, and otherwise at neighbouring positions.
  std::vector<Place> team_places(std::int64_t count, bool is_across) const {
    const Value line = is_across ? item() % plan_.lines : item() / plan_.team;
    const Value member = is_across ? item() / plan_.lines : item() % plan_.team;
    std::vector<Place> places;
    for (std::int64_t first = 0; first < count; first += plan_.team) {
      const std::int64_t left = count - first;
      places.push_back(left >= plan_.team ? Place{line, {member, plan_.team, first}, true}
                                          : Place{line, {member % left, left, first}, member < left});
    }
    return places;
  }

  /// Gives the item its share of `count` positions of all lines, such that the group's accesses to the port are
  /// coalesced. They come in one batch if the port's code is short enough to unroll, and otherwise in a loop.
  void spread(const Port& port, std::int64_t count, const std::function<void(const std::vector<Place>&)>& body) const {
    const std::int64_t total = count * plan_.lines;
    const auto place_of = [&](const Value& number, const Value& is_real) {
      return port.is_across ? Place{number % plan_.lines, {number / plan_.lines, count}, is_real}
                            : Place{number / count, {number % count, count}, is_real};
    };
    if (!is_light(port.launch.region)) {
      return tracing::for_range(int32, item(), total, group_size(),
                                [&](const Value& number) { body({place_of(number, true)}); });
    }
    if (is_coalesced(port)) return body(team_places(count, port.is_across));
    std::vector<Place> places;
    for (std::int64_t first = 0; first < total; first += group_size()) {
      const std::int64_t left = total - first;
      places.push_back(left >= group_size() ? place_of(item() + first, true)
                                            : place_of(item() % left + first, item() < left));
    }
    body(places);
  }

  /// A team that touches less than a cache line at a time has its lines staged in shared memory. A kernel with much
  /// other work there makes do with a sector.
  bool is_coalesced(const Port& port) const {
    const Transform& first = stages_[0].transform;
    const bool is_busy = stages_.size() > 1 || first.kind == Kind::ToReal;
    return port.is_across || plan_.team >= points_in_banks(first.dtype) / (is_busy ? 4 : 1);
  }

  Source elements_of(TracedPort& port, const Source& results) const {
    return [this, &port, results](const Value& line, const Position& position) {
      return port.element(
          port.at(on_line(port, line), position, [&](const Position& at) { return results(line, at); }));
    };
  }

  /// The points of the first pass.
  std::vector<Held> read_input(Chip& chip) {
    TracedPort& input = stages_[0].input;
    const PairSource pairs = [this, &input](const Value& line, const Position& position) {
      const Value pair = input.element(input.at(on_line(input, line), position, {}).across(input.port.line_axis(), 2));
      return Values{extract(pair, 0), extract(pair, 1)};
    };
    const Source points = stages_[0].packed(elements_of(input, {}), input.port.is_paired ? pairs : PairSource(), 1);
    const bool is_reversed = stages_[0].transform.has_reversed_input();
    const Padding padding = is_reversed ? chip.padding_for_reversal() : Padding{};
    const auto stage_lines = [&](const Chip::Store& store) {
      spread(input.port, stages_[0].transform.points(), [&](const std::vector<Place>& places) {
        Values values;
        for (const Place& place : places) values.push_back(points(place.line, place.position));
        for (std::size_t i = 0; i < places.size(); ++i)
          tracing::if_then(places[i].is_real,
                           [&] { store(places[i].line, padding.of(places[i].position.value()), values[i]); });
      });
    };
    std::vector<Held> held;
    const auto read = [&](const Source& source) {
      held = read_butterflies(stages_[0], stages_[0].passes[0], source, input.port.is_across);
    };
    const bool is_direct =
        (is_reversed ? input.port.is_across : is_coalesced(input.port)) && is_light(input.port.launch.region);
    is_direct ? read(points) : chip.exchange(padding, stage_lines, read);
    return held;
  }

  std::vector<Held> read_butterflies(const TracedStage& stage, const Pass& pass, const Source& points,
                                     bool is_across) const {
    std::vector<Held> held;
    for (const Place& place : team_places(pass.butterflies, is_across)) {
      held.push_back({place, {}});
      for (std::int64_t q = 0; q < pass.radix; ++q)
        held.back().points.push_back(points(place.line, stage.point_position(pass, place.position, q)));
    }
    return held;
  }

  /// The butterfly's number modulo the span, in a form that an item's butterflies share if they can.
  static Value phase_of(const Position& butterfly, const Pass& pass) {
    const Position reduced{butterfly.base, butterfly.count, butterfly.offset % pass.span};
    return reduced.is_within(0, pass.span).is(1) ? reduced.value() : reduced.value() % pass.span;
  }

  /// Gives `read` the results of a pass.
  static void exchange(Chip& chip, const Pass& pass, const std::vector<Held>& held,
                       const std::function<void(const Source&)>& read) {
    const Padding padding = chip.padding_after(pass);
    const auto write = [&](const Chip::Store& store) {
      for (const Held& each : held) {
        const auto& [base, count, offset] = each.place.position;
        const Value block =
            pass.span == pass.butterflies ? 0 : (base + offset % pass.span) / pass.span + offset / pass.span;
        const Value first = block * (pass.span * pass.radix + padding.gap) + phase_of(each.place.position, pass);
        tracing::if_then(each.place.is_real, [&] {
          for (std::int64_t q = 0; q < pass.radix; ++q) store(each.place.line, first + q * pass.span, each.points[q]);
        });
      }
    };
    chip.exchange(padding, write, read);
  }

  /// The same for the last pass.
  static void exchange_results(Chip& chip, const TracedStage& stage, const std::vector<Held>& held,
                               const std::function<void(const Source&)>& read) {
    if (!stage.transform.has_reversed_output()) return exchange(chip, stage.passes.back(), held, read);
    const Padding padding = chip.padding_for_reversal();
    const auto write = [&](const Chip::Store& store) {
      for (const Held& each : held) {
        tracing::if_then(each.place.is_real, [&] {
          for (std::int64_t q = 0; q < std::ssize(each.points); ++q) {
            // No butterfly's results straddle a gap.
            const Position position = stage.result_position(each.place.position, q);
            store(each.place.line, padding.of(position.base) + position.offset, each.points[q]);
          }
        });
      }
    };
    chip.exchange(padding, write, read);
  }

  bool can_write_directly(const TracedStage& stage, const Port& port, bool is_held_across) const {
    const std::optional<std::int64_t> start = port.run_start();
    const bool is_transposed = plan_.lines > 1 && port.is_across != is_held_across;
    if (!start || !is_light(port.launch.region) || is_transposed || !is_coalesced(port)) return false;
    if (stage.transform.has_reversed_output()) return port.is_across;
    const bool has_whole_pairs = port.is_paired && *start % 2 == 0 && port.length() % 2 == 0;
    return stage.transform.kind == Kind::Plain || (stage.transform.kind == Kind::ToReal && has_whole_pairs);
  }

  /// All reads come before the first write, so that the item waits for memory only once.
  static void store_all(const TracedPort& port, std::vector<std::pair<Point, Value>>& points) {
    for (auto& [point, is_stored] : points)
      tracing::if_then(is_stored, [&, &at = point] { at.store(port.frame.region().outputs); });
  }

  static Point prepared(const TracedPort& port, Point point) {
    for (const Output& output : port.frame.region().outputs) point.prepare({output.expr});
    return point;
  }

  void write_directly(const TracedStage& stage, TracedPort& port, const std::vector<Held>& held) const {
    const Pass& pass = stage.passes.back();
    const int lanes = stage.transform.kind == Kind::ToReal ? 2 : 1;
    const std::int64_t start = port.port.run_start().value() / lanes;
    const std::int64_t count = port.port.length() / lanes;
    tracing::if_then(is_in_batch(held[0].place.line), [&] {
      const Point line = on_line(port, held[0].place.line);
      std::vector<std::pair<Point, Value>> points;
      for (const Held& each : held) {
        for (std::int64_t q = 0; q < pass.radix; ++q) {
          const Position position = stage.result_position(each.place.position, q) + -start;
          const Value is_wanted = position.is_within(0, count);
          if (is_wanted.is(0)) continue;
          const Value result = stage.finished(each.points[q]);
          const Position kept = position.kept_below(count);
          const Point point = port.at(line, {kept.base * lanes, kept.count * lanes, kept.offset * lanes},
                                      [&](const Position&) { return lanes == 1 ? result : pack(parts_of(result)); });
          points.emplace_back(prepared(port, point.across(port.port.line_axis(), lanes)),
                              each.place.is_real & is_wanted);
        }
      }
      store_all(port, points);
    });
  }

  void write(TracedPort& port, const Source& results) const {
    spread(port.port, port.port.length(), [&](const std::vector<Place>& places) {
      const bool has_one_line = places.size() == 1 || is_coalesced(port.port);
      tracing::if_then(has_one_line ? is_in_batch(places[0].line) : true, [&] {
        std::vector<std::pair<Point, Value>> points;
        for (const Place& place : places) {
          const auto read = [&](const Position& position) { return results(place.line, position); };
          points.emplace_back(prepared(port, port.at(on_line(port, place.line), place.position, read)),
                              place.is_real & (has_one_line ? true : is_in_batch(place.line)));
        }
        store_all(port, points);
      });
    });
  }

  const LinePlan& plan_;
  std::deque<TracedStage> stages_;
  Value line_count_;
  Value first_line_;
};

}  // namespace

std::int64_t max_group_points(DType dtype, int parts, const ir::Target& target) {
  return std::min(shared_points(dtype, parts, target),
                  std::min(max_items, target.max_group_size) * usual_item_points(dtype));
}

bool exchanges_by_parts(const Transform& transform, const ir::Target& target) {
  return target.has_groups() &&
         transform.points() > max_group_points(transform.dtype, part_count(transform.dtype), target);
}

void configure_line_groups(LinePlan& plan, const ir::Target& target) {
  const Transform& transform = plan.stages[0].transform;
  const int item_limit = std::min(max_items, target.max_group_size);
  const std::int64_t most_lines = std::max<std::int64_t>(
      max_group_points(transform.dtype, part_count(transform.dtype), target) / transform.points(), 1);
  std::int64_t lines = 1;
  if (is_any_across(plan)) {
    const std::int64_t wanted = std::min({most_lines, points_in_banks(transform.dtype), 2 * plan.line_count - 1});
    lines = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(wanted)));
  }
  plan.team = team_for(passes_of(transform, target), transform.dtype, item_limit / static_cast<int>(lines));

  // More lines, until the group has a few subgroups that are nearly full.
  constexpr std::int64_t min_items = 128;
  const auto is_full = [&] {
    const std::int64_t items = lines * plan.team;
    return items >= min_items * 3 / 4 && 8 * items >= 7 * round_up(items, target.subgroup_size);
  };
  for (const std::int64_t step = lines; !is_full(); lines += step) {
    if (lines + step > most_lines || (lines + step) * plan.team > item_limit) break;
  }
  plan.lines = static_cast<int>(lines);
  // With 64-bit indices, a long NTT takes 15% longer on an H100, and a long FFT 6%.
  for (Stage& stage : plan.stages) {
    const auto narrow = [](Port& port) {
      if (has_narrow_indices(port.launch.region)) port.launch.tuning.index = int32;
    };
    narrow(stage.input);
    std::ranges::for_each(stage.epilogues, narrow);
  }
  plan.is_narrow = ir::position_dtype(plan.line_count) == int32;
  plan.group_count = ceil_div(plan.line_count, lines);
  plan.parameters = {plan.line_count};
}

void trace_line_groups(const LinePlan& plan) {
  tracing::current_kernel().resident_groups = resident_groups(plan);
  GroupKernel(plan).run();
}

}  // namespace tenure::schedules::fft
