// Streams and events.

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "bindings.hpp"
#include "objects.hpp"
#include "tenure/error.hpp"
#include "tenure/stream.hpp"

namespace tenure::python {
namespace {

using namespace nb::literals;

// Callbacks. The library's thread must not ask for the GIL once the interpreter is finalising, so that waits for them.

std::atomic<int> pending_callbacks = 0;
/// The GIL guards it.
bool is_exiting = false;

nb::object to_exception(const std::exception_ptr& error) {
  if (!error) return nb::none();
  try {
    std::rethrow_exception(error);
  } catch (...) {
    set_python_error();
  }
  return nb::borrow(nb::python_error().value());
}

void call_back(nb::handle callback, const std::exception_ptr& error) {
  try {
    call_user_function(callback, to_exception(error));
  } catch (nb::python_error& raised) {
    raised.discard_as_unraisable(callback);
  }
}

void run_owned_callback(PyObject* owned, const std::exception_ptr& error) {
  {
    const nb::gil_scoped_acquire gil;
    call_back(nb::steal(owned), error);
  }
  --pending_callbacks;
}

std::exception_ptr error_of(const Event& event) {
  try {
    event.wait();
  } catch (const Error&) {
    return std::current_exception();
  }
  return nullptr;
}

void add_callback(const Event& event, const nb::callable& callback) {
  // The exit waits only for those that were added before it began.
  if (is_exiting || event.is_done()) return call_back(callback, error_of(event));
  nb::object owned = callback;
  ++pending_callbacks;
  try {
    event.add_callback([object = owned.ptr()](const std::exception_ptr& error) { run_owned_callback(object, error); });
  } catch (...) {
    --pending_callbacks;
    throw;
  }
  owned.release();
}

/// An orderly exit is impossible while a callback runs, so this ends the process as an uncaught Ctrl-C does.
void end_by_interrupt() {
  PyErr_WriteUnraisable(nullptr);
  for (const char* name : {"stdout", "stderr"}) {
    Py_XDECREF(PyObject_CallMethod(PySys_GetObject(name), "flush", nullptr));
    PyErr_Clear();
  }
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

void finish_callbacks() {
  is_exiting = true;
  while (pending_callbacks > 0) {
    if (PyErr_CheckSignals() != 0) end_by_interrupt();
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void wait_for(const Event& event) {
  event.wait();
  run_releases();
}

void bind_event(nb::module_& module) {
  nb::class_<Event> type(module, "Event", nb::is_final(), "The end of some work that was started.");
  type.attr("__module__") = "tenure";
  type.def(
          "__init__",
          [](Event* self, nb::handle device) { new (self) Event(Stream::current(to_device(device)).record()); },
          "device"_a.none() = nb::none(), "Records an event on the current stream of a device.")
      .def_prop_ro("device", &Event::device, "Whose work it is.")
      .def("is_done", &Event::is_done, "Whether the work has ended, well or not. It does not wait.")
      .def("wait", wait_for, "Returns when the work has ended, and raises its error.")
      .def("seconds_since", &Event::seconds_since, "earlier"_a,
           "Waits for both events, which streams of one device must have recorded.")
      .def("add_callback", add_callback, "callback"_a,
           "Calls it with the work's exception, or None: at once if the work has ended, else later on another thread.")
      .def("__repr__", [](const Event& self) {
        return wrap("<tenure.Event on " + self.device().name() + (self.is_done() ? ", done>" : ", not done>"));
      });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(finish_callbacks));
  pthread_atfork(nullptr, nullptr, [] { pending_callbacks = 0; });
}

/// A stream with the `with` blocks that are open on it, in any thread. The GIL guards those.
struct StreamObject {
  struct Block {
    std::thread::id thread;
    std::shared_ptr<StreamScope> scope;
  };

  void enter() {
    auto scope = std::make_shared<StreamScope>(stream);
    blocks.push_back({std::this_thread::get_id(), std::move(scope)});
  }

  void exit(bool has_raised) {
    if (blocks.empty()) throw Error("the stream was not entered");
    // A generator may leave its block on another thread.
    auto block = std::ranges::find(blocks.rbegin(), blocks.rend(), std::this_thread::get_id(), &Block::thread);
    if (block == blocks.rend()) block = blocks.rbegin();
    const std::shared_ptr<StreamScope> scope = block->scope;
    blocks.erase(std::prev(block.base()));
    has_raised ? scope->abandon() : scope->close();
  }

  Stream stream;
  std::vector<Block> blocks = {};
};

nb::object stream_equals(const StreamObject& self, nb::handle other) {
  if (!nb::isinstance<StreamObject>(other)) return nb::not_implemented();
  return nb::bool_(self.stream == nb::cast<const StreamObject&>(other).stream);
}

nb::object native_handle_of(const StreamObject& self) {
  const std::optional<std::uintptr_t> handle = self.stream.native_handle();
  return handle ? nb::cast(*handle) : nb::none();
}

void bind_stream(nb::module_& module) {
  nb::class_<StreamObject> type(
      module, "Stream", nb::is_final(),
      "A device's queue. The work of a with block goes to it, and leaving the block starts the results made there.");
  type.attr("__module__") = "tenure";
  type.def(
          "__init__", [](StreamObject* self, nb::handle device) { new (self) StreamObject{Stream(to_device(device))}; },
          "device"_a.none() = nb::none(), "Takes a stream from the device's pool.")
      .def_static(
          "current", [](nb::handle device) { return StreamObject{Stream::current(to_device(device))}; },
          "device"_a.none() = nb::none(), "That of this thread's innermost block on a device, else the default stream.")
      .def_prop_ro(
          "device", [](const StreamObject& self) { return self.stream.device(); }, "Whose queue it is.")
      .def_prop_ro("native_handle", native_handle_of, "The vendor's handle, such as a CUstream, or None.")
      .def(
          "record", [](const StreamObject& self) { return self.stream.record(); },
          "Starts the pending results of its blocks, and gives an event for all its work so far.")
      .def(
          "wait", [](const StreamObject& self, const Event& event) { self.stream.wait(event); }, "event"_a,
          "Has later work wait for the event. The host waits only if the event is of another device.")
      .def(
          "synchronize", [](const StreamObject& self) { wait_for(self.stream.record()); },
          "Records an event, and waits for it.")
      .def("__enter__",
           [](nb::handle_t<StreamObject> self) {
             nb::cast<StreamObject&>(self).enter();
             return nb::borrow(self);
           })
      .def(
          "__exit__", [](StreamObject& self, nb::handle kind, nb::handle, nb::handle) { self.exit(!kind.is_none()); },
          nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def("__eq__", stream_equals, "other"_a.none())
      .def("__hash__", [](const StreamObject& self) { return nb::hash(wrap(self.stream.device().name())); })
      .def("__repr__",
           [](const StreamObject& self) { return wrap("<tenure.Stream on " + self.stream.device().name() + ">"); });
}

}  // namespace

void bind_streams(nb::module_& module) {
  bind_event(module);
  bind_stream(module);
}

}  // namespace tenure::python
