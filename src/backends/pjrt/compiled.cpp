#include "backends/pjrt/compiled.hpp"

#include <algorithm>

#include "backends/pjrt/protobuf.hpp"
#include "base/dtype.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::pjrt {
namespace {

using protobuf::bytes_field;
using protobuf::integer_field;

/// With this flag on, a GPU plugin can take minutes to compile a plain sum of products. Older plugins do not know the
/// flag.
constexpr std::string_view fusion_tuner = "xla_gpu_experimental_enable_fusion_autotuner";

bool disables_fusion_tuner(const Client& client, Author author) {
  return author == Author::Tenure && client.platform != "cpu" &&
         environment_variable("XLA_FLAGS").value_or("").find(fusion_tuner) == std::string::npos;
}

/// XLA's CompileOptionsProto, for one replica of one partition, on whichever device it is run.
std::string compile_options(const Client& client, Author author, bool turns_off_tuner) {
  constexpr int build_options = 3;
  constexpr int replicas = 4;
  constexpr int partitions = 5;
  constexpr int is_portable = 4;
  constexpr int flag_overrides = 7;
  std::string options = bytes_field(build_options, integer_field(replicas, 1) + integer_field(partitions, 1)) +
                        integer_field(is_portable, 1);
  const auto turn_off = [&](std::string_view flag) {
    options += bytes_field(flag_overrides, bytes_field(1, flag) + bytes_field(2, integer_field(2, 0)));
  };
  // Else the minimum and the maximum would drop NaN on a CPU. JAX turns it off too.
  if (client.platform == "cpu") turn_off("xla_cpu_enable_fast_min_max");
  // Else a GPU would not round to float16 within a program.
  if (author == Author::Tenure) turn_off("xla_allow_excess_precision");
  if (turns_off_tuner) turn_off(fusion_tuner);
  return options;
}

template <class Function>
abi::LoadedExecutable* load(const Client& client, Function function, std::string_view what, Author author) {
  client.fork_watch.check();
  runtime::may_block();
  const std::optional<Failure> failure = client.plugin.attempt(function);
  if (!failure) return function.executable;
  if (author == Author::User && failure->code != abi::Code::ResourceExhausted)
    fail<ValueError>("pjrt: {} failed with {}", what, failure->text());
  failure->raise(what);
}

template <class Destroy, class Handle>
std::shared_ptr<Handle> owned(const Client& client, Handle* handle) {
  return {handle, [&client](Handle* old) {
            if (!client.fork_watch.is_lost()) client.plugin.ask(Destroy{old});
          }};
}

/// Parses XLA's ShapeProto. Returns nothing unless it is an array of one of Tenure's dtypes.
std::optional<TensorType> type_in(std::string_view shape) {
  const std::vector<std::int64_t> type = protobuf::read_integers(shape, 2);
  const std::optional<DType> dtype = detail::find_outside(&detail::OutsideNames::xla, type.empty() ? -1 : type[0]);
  return dtype ? std::optional(TensorType{*dtype, protobuf::read_integers(shape, 3)}) : std::nullopt;
}

/// Refuses layouts other than the default, because a plugin ignores the layout that a program asks for when it passes
/// or downloads a buffer.
void check_layout(std::string_view shape) {
  constexpr int elements = 4;
  constexpr int layout_field = 5;
  constexpr int memory_space = 8;
  std::ranges::for_each(protobuf::read_bytes(shape, elements), check_layout);
  for (const std::string_view layout : protobuf::read_bytes(shape, layout_field)) {
    const std::vector<std::int64_t> minor_to_major = protobuf::read_integers(layout, 1);
    if (!std::ranges::is_sorted(minor_to_major, std::greater()) ||
        !protobuf::read_integers(layout, memory_space).empty())
      fail<ValueError>("pjrt: the program's parameters and results must be row-major, and in the device's own memory");
  }
}

}  // namespace

Compiled::Ptr Compiled::compile(const Client& client, std::string_view code, Author author) {
  const abi::Padded<abi::Program> program{.fields = {to_text(code), to_text("mlir")}};
  const auto compile_with = [&](bool turns_off_tuner) {
    const std::string options = compile_options(client, author, turns_off_tuner);
    const abi::Client_Compile call{client.handle, &program, to_text(options)};
    return std::make_shared<const Compiled>(client, load(client, call, "compiling", author), author);
  };
  if (!disables_fusion_tuner(client, author)) return compile_with(false);
  try {
    return compile_with(true);
  } catch (const DeviceError& error) {
    if (std::string_view(error.what()).find(fusion_tuner) == std::string_view::npos) throw;
    return compile_with(false);
  }
}

Compiled::Ptr Compiled::deserialize(const Client& client, std::string_view bytes, Author author) {
  const abi::Executable_DeserializeAndLoad call{client.handle, to_text(bytes)};
  return std::make_shared<const Compiled>(client, load(client, call, "loading a program", author), author);
}

Compiled::Compiled(const Client& client, abi::LoadedExecutable* loaded, Author author)
    : client_(client),
      loaded_(owned<abi::LoadedExecutable_Destroy>(client, loaded)),
      executable_(owned<abi::Executable_Destroy>(
          client, client.plugin.call(abi::LoadedExecutable_GetExecutable{loaded}).executable)) {
  find_outputs();
  if (author == Author::User) find_parameters();
}

void Compiled::find_outputs() {
  const Plugin& plugin = client_.plugin;
  if (plugin.call(abi::Executable_NumOutputs{executable_.get()}).count == 0) return;
  const abi::List<int> types = plugin.call(abi::Executable_OutputElementTypes{executable_.get()}).types;
  const auto dimensions = plugin.call(abi::Executable_OutputDimensions{executable_.get()});
  const std::int64_t* next = dimensions.extents;
  for (const int type : types) {
    const std::size_t rank = dimensions.ranks[outputs_.size()];
    outputs_.push_back({dtype_of_element(type), to_shape({std::exchange(next, next + rank), rank})});
    check_shape("pjrt", outputs_.back().shape);
  }
}

/// PJRT has no function that gives the parameters' types, and checks only their sizes. But XLA's plugins return their
/// optimised module, from which the types can be read.
void Compiled::find_parameters() {
  abi::Padded<abi::Program> program{};
  if (!client_.plugin.ask(abi::Executable_OptimizedProgram{executable_.get(), &program})) return;
  std::string bytes(program.fields.code.size, '\0');
  program.fields.code.data = bytes.data();
  if (!client_.plugin.ask(abi::Executable_OptimizedProgram{executable_.get(), &program})) return;
  if (to_string(program.fields.format) != "hlo_with_config") return;

  constexpr int module = 1;
  constexpr int program_shape = 4;
  constexpr int parameters = 1;
  constexpr int result = 2;
  std::string_view message = bytes;
  for (const int field : {module, program_shape}) {
    const std::vector<std::string_view> found = protobuf::read_bytes(message, field);
    if (found.size() != 1) return;
    message = found[0];
  }
  // A TPU's default layouts are not row-major, so they are not checked.
  if (client_.platform != "tpu") {
    for (const int field : {parameters, result})
      std::ranges::for_each(protobuf::read_bytes(message, field), check_layout);
  }
  parameters_.emplace();
  for (const std::string_view shape : protobuf::read_bytes(message, parameters)) {
    const std::optional<TensorType> type = type_in(shape);
    if (!type)
      fail<TypeError>("pjrt: parameter {} of the program is no array of one of Tenure's dtypes",
                      parameters_->size() + 1);
    parameters_->push_back(*type);
  }
}

Compiled::Run Compiled::run(const ClientDevice& device, const std::vector<Array::Ptr>& arguments,
                            const std::vector<std::int64_t>& kept) const {
  client_.fork_watch.check();
  std::vector<abi::Buffer*> inputs;
  inputs.reserve(arguments.size());
  for (const Array::Ptr& argument : arguments) inputs.push_back(argument->handle());
  std::vector<abi::Buffer*> results(outputs_.size());
  abi::Buffer* const* input_list = inputs.data();
  abi::Buffer** result_list = results.data();
  abi::Event* done = nullptr;
  abi::Padded<abi::ExecuteOptions> options{.fields = {.non_donatable = {kept.data(), kept.size()}}};
  client_.plugin.call(abi::LoadedExecutable_Execute{loaded_.get(), &options, &input_list, 1, inputs.size(),
                                                    &result_list, &done, device.handle});
  Run run{{}, Completion::of(client_.plugin, done)};
  for (abi::Buffer* result : results)
    run.outputs.push_back(std::make_shared<const Array>(client_, result, outputs_[run.outputs.size()], run.completion));
  return run;
}

NamedValues Compiled::cost_analysis() const {
  client_.fork_watch.check();
  const auto analysis = client_.plugin.call(abi::Executable_GetCostAnalysis{executable_.get()});
  return from_abi(analysis.properties, analysis.count);
}

std::string Compiled::serialize() const {
  client_.fork_watch.check();
  const auto serialized = client_.plugin.call(abi::Executable_Serialize{executable_.get()});
  const std::unique_ptr<void, void (*)(void*)> owner(serialized.owner, serialized.release);
  return to_string(serialized.bytes);
}

}  // namespace tenure::pjrt
