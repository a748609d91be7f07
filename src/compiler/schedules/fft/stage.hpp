#pragma once

#include <deque>

#include "compiler/schedules/fft/butterfly.hpp"
#include "compiler/schedules/fft/transform.hpp"
#include "compiler/schedules/point.hpp"

// What the two schedules of an FFT share. A kernel is a chain of *stages*, each a transform with the regions around it.
// Everything between the passes is a `Source`, which computes an element of a line on demand.

namespace tenure::schedules::fft {

/// A region whose axes are those of the batch, and then the line's.
struct Port {
  std::size_t line_axis() const;
  std::int64_t length() const { return launch.region.axes[line_axis()].extent; }
  /// Where it starts within the results, if it reads nothing of them but one element after another.
  std::optional<std::int64_t> run_start() const;

  Launch launch;
  /// Whether the neighbours in memory are the same elements of neighbouring lines, as for the columns of a matrix.
  bool is_across = false;
  /// Whether an item can access two neighbours along the line as one vector.
  bool is_paired = false;
};

struct Stage {
  Transform transform;
  /// Its one access is the array of twiddles.
  Launch table;
  /// It may be shorter than the transform needs, and is then followed by zeros.
  Port input;
  std::vector<Port> epilogues;
};

/// How a kernel is spread over a device.
struct LinePlan {
  /// The stages' launches, in the order in which the kernel takes their arguments.
  std::vector<Launch> launches() const;

  std::vector<Stage> stages;
  std::int64_t line_count = 1;
  /// The lines that a group has on chip at once. On the CPU each is a lane of the vectors.
  int lines = 1;
  /// On a GPU: the items that share a line.
  int team = 1;
  /// On the CPU: whether some vectors have lanes without a line.
  bool is_ragged = false;
  /// Whether `int32` counts the lines.
  bool is_narrow = true;
  std::int64_t group_count = 1;
  /// The kernel's last arguments.
  std::vector<std::int64_t> parameters = {};
};

/// Whether the kernel reads or writes memory across its lines.
bool is_any_across(const LinePlan& plan);

/// A position within a line: `base + offset`, where `base` is below `count`. Keeping the constant apart lets accesses
/// share their addresses, and decides most tests of a range while tracing.
struct Position {
  /// As `count`: nothing is known of the position.
  static constexpr std::int64_t anywhere = std::numeric_limits<std::int32_t>::max();

  Value value() const { return base + offset; }
  bool is_anywhere() const { return count == anywhere; }
  bool may_be(std::int64_t position) const { return offset <= position && position < offset + count; }
  /// Whether it is from `first` to below `end`. A literal if that is known.
  Value is_within(std::int64_t first, std::int64_t end) const;
  /// Itself if it is from 0 to below `end`, and otherwise 0.
  Position kept_below(std::int64_t end) const;
  Position operator+(std::int64_t distance) const { return {base, count, offset + distance}; }

  Value base;
  std::int64_t count = 1;
  std::int64_t offset = 0;
};

/// `line` counts within the group. On the CPU it is not used, and the result has a lane for each line.
using Source = std::function<Value(const Value& line, const Position& position)>;
/// The same for two neighbours, from an even position on.
using PairSource = std::function<Values(const Value& line, const Position& position)>;

/// A port in the kernel that is being traced.
class TracedPort {
 public:
  explicit TracedPort(const Port& port) : port(port), frame(port.launch) {}

  /// `line` counts within the whole batch.
  Point at_line(const Value& line) const;
  /// A point on a line at a position, with what it reads of `results`, the line of the transform before it.
  Point at(const Point& on_line, const Position& position, const std::function<Value(const Position&)>& results);
  /// The value of an input's port, with all the point's lanes.
  Value element(Point point) const;

  const Port& port;
  Frame frame;
};

/// A stage in the kernel that is being traced. It declares its arguments.
class TracedStage {
 public:
  explicit TracedStage(const Stage& stage);

  /// The points that the first pass takes, from the elements of the input. `pairs` may be empty.
  Source packed(const Source& elements, const PairSource& pairs, int lanes) const;
  /// Where a butterfly of a pass reads its point `q`, and where one of the last pass puts its result `q`.
  Position point_position(const Pass& pass, const Position& butterfly, std::int64_t q) const;
  Position result_position(const Position& butterfly, std::int64_t q) const;
  /// The results of a butterfly, from its points and its number modulo the pass's span.
  Values run(const Pass& pass, Values points, const Value& phase) const;
  /// A result of the last pass as one of a plain line, or as two of a real one.
  Value finished(const Value& point) const;
  /// The results of the transform, from those of the last pass.
  Source unpacked(const Source& points) const;

  const Transform& transform;
  const std::vector<Pass> passes;

 private:
  Value twiddle(const Value& index) const;
  /// `a + conj(b) + factor * (a - conj(b))`, which relates a real line's frequencies to its points, in both directions.
  static Value mixed(const Value& a, const Value& b, const Value& factor);

  Frame table_;

 public:
  TracedPort input;
  std::deque<TracedPort> epilogues;
};

/// The two schedules. `configure` is given the stages and the count of lines.
void configure_line_loops(LinePlan& plan, const ir::Target& target);
void trace_line_loops(const LinePlan& plan);
void configure_line_groups(LinePlan& plan, const ir::Target& target);
void trace_line_groups(const LinePlan& plan);

/// The most points in all the lines of a GPU's group, if shared memory holds so many parts of each at once.
std::int64_t max_group_points(DType dtype, int parts, const ir::Target& target);
/// Whether shared memory has room only for the real or the imaginary parts of a line. The line then stays in registers,
/// so its ports must be short enough to unroll, and its epilogues must be runs.
bool exchanges_by_parts(const Transform& transform, const ir::Target& target);

}  // namespace tenure::schedules::fft
