// Writes a trace in the JSON form of Chrome's Trace Event Format.

#include "tenure/trace.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/input_file.hpp"
#include "runtime/trace.hpp"

namespace tenure {
namespace {

constexpr std::string_view opening = R"({"otherData":{"producer":"tenure")";

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char character : text) {
    const bool is_plain = character != '"' && character != '\\' && static_cast<unsigned char>(character) >= 0x20;
    json += is_plain ? std::string(1, character) : formatted("\\u{:04x}", static_cast<int>(character));
  }
  return json + '"';
}

std::int64_t nanoseconds(double seconds) { return std::llround(std::max(0.0, seconds) * 1e9); }
std::string microseconds(std::int64_t time_ns) { return formatted("{}.{:03}", time_ns / 1000, time_ns % 1000); }

class TraceWriter {
 public:
  explicit TraceWriter(runtime::ByteSink& sink) : sink_(sink) {}

  void write(runtime::TraceLog log) {
    text_ =
        formatted(R"({},"dropped_events":{}}},"displayTimeUnit":"ms","traceEvents":[)", opening, log.dropped_events);
    text_ += R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"tenure"}})";
    std::ranges::stable_sort(log.events, {}, &runtime::TraceEvent::start_seconds);
    for (const runtime::TraceEvent& event : log.events) {
      add(event);
      if (text_.size() > (std::size_t{1} << 20)) flush();
    }
    text_ += "]}\n";
    flush();
  }

 private:
  struct Track {
    std::size_t id = 0;
    std::int64_t end_ns = 0;
  };

  void add(const runtime::TraceEvent& event) {
    const auto [entry, is_new] = tracks_.try_emplace(event.track, Track{tracks_.size() + 1});
    Track& track = entry->second;
    if (is_new) {
      text_ += formatted(
          ",\n"
          R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
          track.id, json_string(event.track));
    }
    std::int64_t start_ns = nanoseconds(event.start_seconds);
    const std::int64_t end_ns = nanoseconds(event.start_seconds + event.duration_seconds);
    // Events of a track must nest or follow each other, and a device's rounded times can overlap a little.
    if (start_ns < track.end_ns && end_ns > track.end_ns) start_ns = track.end_ns;
    track.end_ns = std::max(track.end_ns, end_ns);
    text_ += formatted(
        ",\n"
        R"({{"ph":"X","pid":1,"tid":{},"cat":{},"name":{},"ts":{},"dur":{}{}}})",
        track.id, json_string(event.category), json_string(event.name), microseconds(start_ns),
        microseconds(std::max<std::int64_t>(0, end_ns - start_ns)),
        event.source.empty() ? "" : formatted(R"(,"args":{{"source":{}}})", json_string(event.source)));
  }

  void flush() {
    sink_.write(std::as_bytes(std::span(text_)));
    text_.clear();
  }

  runtime::ByteSink& sink_;
  std::string text_;
  std::map<std::string, Track> tracks_;
};

io::Destination checked_destination(const std::string& path, const TraceOptions& options) {
  io::Destination destination(path, true);
  if (destination.existing && !options.overwrite) {
    const std::string start = io::InputFile(path).read_text(0, opening.size());
    if (!start.empty() && start != opening) io::fail_file("save", path, "the file already exists, and is not a trace");
  }
  // The traced work may itself save to that path.
  destination.overwrite = destination.existing || options.overwrite;
  return destination;
}

}  // namespace

struct Trace::State {
  io::Destination destination;
  int fork_depth = runtime::fork_depth();
};

Trace::Trace(const std::string& path, const TraceOptions& options)
    : state_(std::make_unique<State>(State{checked_destination(path, options)})) {
  runtime::start_trace();
}

Trace::~Trace() {
  try {
    finish();
  } catch (const std::exception&) {
    // Whoever wants the error calls `finish`.
  }
}

void Trace::finish() {
  const std::unique_ptr<State> state = std::move(state_);
  // In a forked child, leave the file to the parent.
  if (!state || state->fork_depth != runtime::fork_depth()) return;
  runtime::TraceLog log = runtime::stop_trace();
  io::AtomicFile file(std::move(state->destination));
  TraceWriter(file).write(std::move(log));
  file.commit();
}

}  // namespace tenure
