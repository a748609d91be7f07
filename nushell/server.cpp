#include "server.hpp"

#include <future>
#include <list>
#include <map>
#include <memory>

#include "call.hpp"
#include "commands/command.hpp"
#include "operations.hpp"
#include "signatures.hpp"
#include "tenure/detail/process.hpp"
#include "tenure/version.hpp"

namespace tenure::nushell {
namespace {

/// A call, with what its views point into.
struct Job {
  Job(std::shared_ptr<const std::string> message, Packed request, std::int64_t call_id, Span span, Shell& shell,
      Handles& handles)
      : message(std::move(message)), request(request), call_id(call_id), exchange(call_id, span, shell, handles) {}

  std::shared_ptr<const std::string> message;
  Packed request;
  std::int64_t call_id;
  Exchange exchange;
  /// The input as a value, where the message does not hold it as one.
  std::string made_input;
};

/// A command whose input is still arriving. Every command needs the whole of its input, so it starts only at the end.
struct Gathering {
  std::unique_ptr<Job> job;
  Span span;
  std::size_t item_count = 0;
  std::string items = {};
};

/// A value that has a type and a place, and nothing else.
std::string bare_value(std::string_view type, Span span) {
  Packer packer;
  write_span(packer.variant(type).map(1).string("span"), span);
  return packer.take();
}

std::string run_command(Job& job) {
  return job.exchange.answer([&] {
    reading("Run", [&] {
      const Packed input = job.made_input.empty() ? job.request["input"]["Value"][0] : Packed(job.made_input);
      const Command& command = find_command(job.request["name"].string());
      command.run(Call(job.exchange, job.request["call"], Value(input)));
    });
  });
}

std::string run_operation(Job& job) {
  return job.exchange.answer([&] { reading("CustomValueOp", [&] { operate(job.exchange, job.request); }); });
}

std::string run_comparison(Job& job) {
  return job.exchange.answer_comparison([&] { return are_equal(job.exchange, job.request); });
}

/// The input is copied into a list, and then becomes a tensor. A stream without end must fail before the plugin is
/// killed, which would lose every tensor.
void check_room_to_gather(const Gathering& gathering, std::size_t item_bytes) {
  const std::size_t size_bytes = gathering.items.size() + item_bytes;
  constexpr std::size_t check_interval_bytes = std::size_t{4} << 20;
  if (size_bytes / check_interval_bytes == gathering.items.size() / check_interval_bytes) return;
  if (2 * size_bytes <= available_host_bytes()) return;
  throw Failure("this input does not fit in memory", gathering.span, "too long", "`tenure load` reads large files");
}

/// Its one thread only reads and hands out, so that it always hears Ctrl-C, drops and answers. Each call has a thread
/// of its own, as the shell may send several at once.
class Server {
 public:
  explicit Server(Outbox& outbox) : outbox_(outbox), shell_(outbox), handles_(outbox) {}

  ~Server() {
    // No one is left to want their results.
    shell_.interrupt();
    workers_.clear();
  }

  /// False after the last message.
  bool receive(const std::shared_ptr<const std::string>& message) {
    const Packed::Variant received = Packed(*message).variant();
    const std::string_view kind = received.name;
    const Packed content = received.content;
    if (kind == "Call") {
      reading(kind, [&] { receive_call(message, content[0].integer(), content[1].variant()); });
    } else if (kind == "Data") {
      reading(kind, [&] { receive_item(content[0].integer(), content[1]); });
    } else if (kind == "End") {
      reading(kind, [&] { end_stream(content.integer()); });
    } else if (kind == "EngineCallResponse") {
      reading(kind, [&] { shell_.deliver_answer(content[0].integer(), content[1].encoded()); });
    } else if (kind == "Signal") {
      reading(kind, [&] { receive_signal(content.variant().name); });
    } else if (kind != "Goodbye") {
      // The shell may be waiting for an answer, and would wait for ever.
      throw ProtocolError::unknown("message", kind);
    }
    return kind != "Goodbye";
  }

 private:
  void receive_call(const std::shared_ptr<const std::string>& message, std::int64_t id, const Packed::Variant& call) {
    const auto make_job = [&](Packed span) {
      return std::make_unique<Job>(message, call.content, id, read_span(span), shell_, handles_);
    };
    try {
      if (call.name == "Run") {
        reading(call.name, [&] { receive_command(make_job(call.content["call"]["head"])); });
      } else if (call.name == "CustomValueOp") {
        reading(call.name, [&] { receive_operation(make_job(call.content[0]["span"])); });
      } else {
        outbox_.send(describe_plugin(id, call.name));
      }
    } catch (...) {
      outbox_.send(error_response(id, {}));
    }
  }

  static std::string describe_plugin(std::int64_t id, std::string_view question) {
    Packer response = begin_response(id);
    if (question == "Metadata") return response.variant("Metadata").map(1).string("version").string(version()).take();
    if (question == "Signature") return response.variant("Signature").encoded(encoded_signatures()).take();
    // With none, the shell completes an argument by its type.
    if (question == "GetCompletion") return response.variant("CompletionItems").nil().take();
    throw ProtocolError::unknown("call", question);
  }

  void receive_command(std::unique_ptr<Job> job) {
    const auto [kind, input] = job->request["input"].variant();
    if (kind == "ListStream") {
      gatherings_.emplace(input["id"].integer(), Gathering{std::move(job), read_span(input["span"])});
      return;
    }
    if (kind == "ByteStream") {
      drop_stream(input["id"].integer());
      job->made_input = bare_value(kind, read_span(input["span"]));
    } else if (kind == "Empty") {
      job->made_input = bare_value("Nothing", job->exchange.span());
    } else if (kind != "Value") {
      throw ProtocolError::unknown("input", kind);
    }
    start(std::move(job), run_command);
  }

  void receive_operation(std::unique_ptr<Job> job) {
    const std::string_view operation = job->request[1].variant().name;
    if (operation == "Dropped") {
      // On this thread, so that every later command finds the memory free. The shell counts the call as under way, and
      // the plugin as busy, until it is answered.
      handles_.remove(job->request[0]["item"]["data"].byte_vector());
      outbox_.send(empty_response(job->call_id));
    } else if (operation == "PartialCmp") {
      start(std::move(job), run_comparison);
    } else {
      start(std::move(job), run_operation);
    }
  }

  void receive_item(std::int64_t stream_id, Packed data) {
    const auto found = gatherings_.find(stream_id);
    if (found == gatherings_.end()) return;
    Gathering& gathering = found->second;
    try {
      const std::string_view item = reading("Data", [&] { return data["List"].encoded(); });
      check_room_to_gather(gathering, item.size());
      gathering.items += item;
      ++gathering.item_count;
      outbox_.send(Packer().variant("Ack").integer(stream_id).take());
    } catch (...) {
      drop_stream(stream_id);
      outbox_.send(error_response(gathering.job->call_id, gathering.span));
      gatherings_.erase(found);
    }
  }

  void end_stream(std::int64_t stream_id) {
    auto ended = gatherings_.extract(stream_id);
    if (!ended) return;
    drop_stream(stream_id);
    Gathering& gathering = ended.mapped();
    Packer list;
    ValueWriter(list, gathering.span).list(gathering.item_count, [&] { list.encoded(gathering.items); });
    gathering.job->made_input = list.take();
    start(std::move(gathering.job), run_command);
  }

  void drop_stream(std::int64_t stream_id) { outbox_.send(Packer().variant("Drop").integer(stream_id).take()); }

  void receive_signal(std::string_view name) {
    if (name == "Interrupt") return interrupt();
    // An interrupt ends only the calls that are under way, so there is nothing to reset.
    if (name != "Reset") throw ProtocolError::unknown("signal", name);
  }

  void interrupt() {
    shell_.interrupt();
    for (auto& [stream_id, gathering] : std::exchange(gatherings_, {})) {
      drop_stream(stream_id);
      outbox_.send(gathering.job->exchange.answer([] { throw Interrupted(); }));
    }
  }

  void start(std::unique_ptr<Job> job, std::string (*run)(Job&)) {
    workers_.remove_if([](const auto& worker) { return worker.wait_for(std::chrono::seconds(0)) == ready; });
    workers_.push_back(std::async(std::launch::async, [this, run, waiting = std::move(job)]() mutable {
      // A finished worker is kept until the next call, and must not keep a large message.
      const std::unique_ptr<Job> job = std::move(waiting);
      outbox_.send(run(*job));
    }));
  }

  static constexpr std::future_status ready = std::future_status::ready;

  Outbox& outbox_;
  Shell shell_;
  Handles handles_;
  /// By the id of the stream.
  std::map<std::int64_t, Gathering> gatherings_;
  /// Destroying one waits for it.
  std::list<std::future<void>> workers_;
};

}  // namespace

void serve(Inbox& inbox, Outbox& outbox) {
  make_waits_interruptible();
  Server server(outbox);
  while (std::optional<std::string> message = inbox.receive()) {
    if (!server.receive(std::make_shared<const std::string>(std::move(*message)))) return;
  }
}

}  // namespace tenure::nushell
