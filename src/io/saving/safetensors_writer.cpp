#include "io/saving/safetensors_writer.hpp"

#include "io/files/atomic_folder.hpp"
#include "io/formats/json.hpp"
#include "io/formats/safetensors_header.hpp"

namespace tenure::io {
namespace {

/// The tensors keep their order.
std::vector<Content> shards_of(const Content& content, std::uint64_t max_bytes) {
  std::vector<Content> shards;
  std::uint64_t size_bytes = 0;
  for (std::size_t position = 0; position < content.members.size(); ++position) {
    const Declaration& member = content.members[position];
    if (shards.empty() || (size_bytes > 0 && size_bytes + member.size_bytes() > max_bytes)) {
      shards.push_back({{}, [&content, position](std::size_t later, runtime::ByteSink& sink) {
                          content.write(position + later, sink);
                        }});
      size_bytes = 0;
    }
    shards.back().members.push_back(member);
    size_bytes += member.size_bytes();
  }
  return shards;
}

}  // namespace

void write_safetensors(AtomicFile& file, const Content& content, const Metadata& metadata) {
  const std::uint64_t size_bytes = content.size_bytes();
  const std::string header = format_safetensors_header(content.members, metadata);
  file.reserve(header.size() + size_bytes);
  write_text(file, header);
  for (const std::size_t position : safetensors_data_order(content.members)) content.write(position, file);
}

void write_shards(const std::string& path, const Content& content, const SaveOptions& options) {
  // Hugging Face's default.
  constexpr std::uint64_t default_shard_bytes = 5'000'000'000;
  const std::uint64_t total_bytes = content.size_bytes();
  const std::vector<Content> shards = shards_of(content, options.shard_bytes.value_or(default_shard_bytes));
  const std::filesystem::path index_path(path);
  const std::string index_name = index_path.filename();
  const std::string stem = index_name.substr(0, index_name.size() - std::string_view(".safetensors.index.json").size());

  std::vector<std::string> names;
  std::vector<std::string> entries;
  for (const Content& shard : shards) {
    const std::string& name =
        names.emplace_back(formatted("{}-{:05}-of-{:05}.safetensors", stem, names.size() + 1, shards.size()));
    const Destination checked(index_path.parent_path() / name, options.overwrite, LinkPolicy::ReplaceLink);
    for (const Declaration& member : shard.members)
      entries.push_back(formatted("    {}: {}", json_string(member.name), json_string(name)));
  }
  names.push_back(index_name);

  AtomicFolder folder(path, index_path);
  for (std::size_t number = 0; number < names.size(); ++number) {
    Destination destination(folder.path_of(names[number]), false);
    destination.path = index_path.parent_path() / names[number];
    AtomicFile file(std::move(destination));
    if (number < shards.size()) {
      write_safetensors(file, shards[number], options.metadata);
    } else {
      write_text(file, formatted("{{\n  \"metadata\": {{\"total_size\": {}}},\n  \"weight_map\": {{\n{}\n  }}\n}}\n",
                                 total_bytes, joined(entries, ",\n")));
    }
    file.commit();
  }
  folder.commit_files(names, options.overwrite);
}

}  // namespace tenure::io
