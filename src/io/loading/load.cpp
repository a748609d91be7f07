#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/shape.hpp"
#include "base/suggestion.hpp"
#include "io/formats/cf_packing.hpp"
#include "io/formats/json.hpp"
#include "io/formats/listing.hpp"
#include "io/loading/meaning.hpp"
#include "io/loading/payload_source.hpp"
#include "io/loading/pipe.hpp"
#include "io/loading/transfer.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/io.hpp"

namespace tenure {

struct Archive::State {
  /// `list` lists the file whose path or name is `path`.
  template <class List>
  State(std::string given_path, const List& list) : path(std::move(given_path)) {
    const runtime::WaitScope scope;
    try {
      listing = list();
    } catch (const io::BadContent& cause) {
      io::fail_file("load", path, cause.what());
    }
    for (const auto& [key, json] : listing.attributes)
      metadata.emplace(key, json.starts_with('"') ? io::parse_json(json).text : json);
    by_name.reserve(listing.members.size());
    for (const io::Member& member : listing.members) {
      names.push_back(member.name);
      by_name.emplace(member.name, &member);
    }
  }

  std::string describe_names() const {
    constexpr std::size_t max_shown = 5;
    if (names.empty()) return "it holds no tensors";
    std::vector<std::string> shown;
    for (std::size_t i = 0; i < std::min(max_shown, names.size()); ++i) shown.push_back(in_quotes(names[i]));
    if (names.size() > max_shown) shown.push_back(formatted("and {} more", names.size() - max_shown));
    return "it holds " + joined(shown);
  }

  const io::Member& member(std::string_view name) const {
    if (const auto found = by_name.find(name); found != by_name.end()) return *found->second;
    const std::string holds = !listing.is_one_array               ? describe_names() + key_suggestion(name, names)
                              : listing.format == FileFormat::Npy ? "a .npy file holds one tensor, with no name"
                                                                  : "it is one array, with no name";
    io::fail_file("load", path, formatted("it has no tensor {}: {}", in_quotes(name), holds));
  }

  std::string path;
  io::Listing listing;
  Metadata metadata;
  std::vector<std::string> names;
  std::unordered_map<std::string_view, const io::Member*> by_name;
};

Archive::Archive(const std::string& path)
    : state_(std::make_shared<const State>(path, [&] { return io::list_path(path); })) {
  // A `.npy` is usually read at once, so it does not wait for the modification time's next tick.
  if (format() == FileFormat::Npy && is_one_array()) return;
  const io::InputFile* last = nullptr;
  for (const io::Member& member : state_->listing.members) {
    if (std::exchange(last, member.file.get()) != member.file.get()) member.file->wait_for_next_tick();
  }
}

Archive::Archive(const OpenFile& file, const Progress& progress)
    : state_(
          std::make_shared<const State>(file.name, [&] { return io::list_file(io::receive_file(file, progress)); })) {}

const std::string& Archive::path() const { return state_->path; }
FileFormat Archive::format() const { return state_->listing.format; }
bool Archive::is_one_array() const { return state_->listing.is_one_array; }
const Metadata& Archive::metadata() const { return state_->metadata; }
const Attributes& Archive::attributes() const { return state_->listing.attributes; }
const std::vector<std::string>& Archive::names() const { return state_->names; }
bool Archive::contains(std::string_view name) const { return state_->by_name.contains(name); }

const std::string& Archive::only_name() const {
  if (names().size() != 1) io::fail_file("load", path(), "one tensor is wanted, but " + state_->describe_names());
  return names()[0];
}

MemberInfo Archive::info(std::string_view name, bool decode) const {
  const io::Member& member = state_->member(name);
  const std::variant<io::Payload, io::Unreadable> examined = io::examine(member);
  if (const auto* unreadable = std::get_if<io::Unreadable>(&examined)) {
    return {.name = member.name,
            .dtype_name = unreadable->dtype_text,
            .shape = unreadable->shape,
            .size_bytes = unreadable->size_bytes,
            .problem = unreadable->cause};
  }
  MemberInfo info = io::describe(std::get<io::Payload>(examined), decode);
  info.name = member.name;
  return info;
}

DeferredTensor Archive::defer(std::string_view name, const LoadOptions& options) const {
  MemberInfo member = info(name);
  if (!member.foreign && !options.decode) member = info(name, false);
  if (!member.dtype && !member.foreign) io::reject_member(state_->member(name), member.problem);
  if (options.decode) io::remove_packing(member.attributes);
  LoadOptions own = options;
  own.decode = options.decode && !member.foreign;
  return {.name = member.name,
          .dtype = member.dtype.value_or(uint8),
          .shape = member.shape.value(),
          .make = [archive = *this, key = member.name, own] { return archive.read(key, own); },
          .foreign = std::move(member.foreign),
          .dimensions = std::move(member.dimensions),
          .attributes = std::move(member.attributes)};
}

Tensor Archive::read(std::string_view name, const LoadOptions& options) const {
  const io::Member* member = &state_->member(name);
  return io::read_tensors({&member, 1}, options)[0];
}

NamedTensors Archive::read_many(const std::vector<std::string>& names, const LoadOptions& options) const {
  std::vector<const io::Member*> members;
  members.reserve(names.size());
  for (const std::string& name : names) members.push_back(&state_->member(name));
  NamedTensors named;
  for (const Tensor& tensor : io::read_tensors(members, options)) named.emplace_back(names[named.size()], tensor);
  return named;
}

Tensor load(const std::string& path, const LoadOptions& options) {
  const Archive archive(path);
  return archive.read(archive.only_name(), options);
}

}  // namespace tenure
