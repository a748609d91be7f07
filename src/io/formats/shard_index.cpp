#include "io/formats/shard_index.hpp"

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/json.hpp"

namespace tenure::io {
namespace {

constexpr std::uint64_t max_index_bytes = 100'000'000;

struct Shard {
  std::map<std::string, Member> members;
  std::string problem;
};

/// Refuses paths outside the index's folder, so that a downloaded index cannot read the user's other files.
const std::string& shard_path_of(const Json& entry) {
  const std::string& path = entry.text;
  if (entry.kind != Json::Kind::String || path.empty())
    fail<BadContent>("it names no file for tensor {}", in_quotes(entry.key));
  if (path.starts_with('/') || ('/' + path + '/').find("/../") != std::string::npos)
    fail<BadContent>("the shard {} lies outside the index's folder", in_quotes(path));
  return path;
}

Shard read_shard(const std::string& path, const ShardOpener& open_shard, Attributes& attributes) {
  Shard shard;
  try {
    Listing listing = open_shard(path);
    for (Member& member : listing.members) shard.members[member.name] = std::move(member);
    attributes.merge(listing.attributes);
  } catch (const FileError& error) {
    shard.problem = error.what();
  }
  return shard;
}

}  // namespace

bool starts_as_json(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && start[first] == '{' && is_text(start);
}

Listing list_shards(const std::shared_ptr<const InputFile>& index, const ShardOpener& open_shard) {
  if (index->size_bytes() > max_index_bytes) fail<BadContent>("it is JSON, and too large for a checkpoint's index");
  const Json document = parse_json(index->read_text(0, max_index_bytes));
  const Json* weight_map = document.find("weight_map");
  if (weight_map == nullptr || weight_map->kind != Json::Kind::Object)
    fail<BadContent>("it is JSON, but not a sharded checkpoint's index: it has no 'weight_map'");

  Listing listing;
  if (const Json* metadata = document.find("metadata"); metadata != nullptr && metadata->kind == Json::Kind::Object) {
    for (const Json& item : metadata->items) {
      // The size would be wrong in any file that the metadata is carried to.
      if (!item.text.empty() && item.key != "total_size") listing.attributes.emplace(item.key, json_string(item.text));
    }
  }
  std::map<std::string, Shard> shards;
  for (const Json& entry : weight_map->items) {
    const std::string& path = shard_path_of(entry);
    if (!shards.contains(path)) shards[path] = read_shard(path, open_shard, listing.attributes);
    const Shard& shard = shards[path];
    if (const auto found = shard.members.find(entry.key); found != shard.members.end()) {
      listing.members.push_back(found->second);
    } else {
      const std::string lacks = formatted("its shard {} does not hold it", in_quotes(path));
      listing.members.push_back({entry.key, index, Unreadable{shard.problem.empty() ? lacks : shard.problem}});
    }
  }
  return listing;
}

}  // namespace tenure::io
