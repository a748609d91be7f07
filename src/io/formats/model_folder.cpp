#include "io/formats/model_folder.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/gguf.hpp"
#include "io/formats/json.hpp"
#include "io/formats/listing.hpp"

namespace tenure::io {

std::string find_model_in(const std::string& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error))
    names.push_back(entry->path().filename());
  if (error) throw BadContent(error.message());
  // macOS leaves a "._" file beside each real one, and a trainer its own state.
  constexpr std::array others = {".", "optimizer.", "scheduler.", "scaler.", "rng_state", "training_args."};
  std::erase_if(names, [&](const std::string& name) {
    return is_later_gguf_part(name) ||
           std::ranges::any_of(others, [&](const char* start) { return name.starts_with(start); });
  });
  std::ranges::sort(names);

  // A snapshot often has one model in several formats, so the first ending that any file has decides.
  constexpr std::array endings = {
      ".safetensors.index.json", ".safetensors", ".bin.index.json", ".bin", ".gguf", ".pt", ".pth", ".ckpt"};
  constexpr std::string_view index_ending = ".index.json";
  constexpr std::size_t max_searched_bytes = 1 << 20;
  for (const std::string_view ending : endings) {
    std::vector<std::string> found;
    std::ranges::copy_if(names, std::back_inserter(found),
                         [&](const std::string& name) { return has_extension(name, ending); });
    if (found.size() == 1 && ending.ends_with(index_ending)) {
      // Saving a model whole or in shards leaves its other form, and either may be the stale one.
      const std::string whole = found[0].substr(0, found[0].size() - index_ending.size());
      const InputFile index(std::filesystem::path(folder) / found[0]);
      if (std::ranges::count(names, whole) > 0 &&
          index.read_text(0, max_searched_bytes).find(json_string(whole)) == std::string::npos)
        found.push_back(whole);
    }
    if (found.size() == 1) return std::filesystem::path(folder) / found[0];
    if (found.size() > 1) {
      fail<BadContent>("it is a directory with {} models, such as {} and {}; name one", found.size(),
                       in_quotes(found[0]), in_quotes(found[1]));
    }
  }
  fail<BadContent>("it is a directory that is no Zarr store, and holds no model and no index of one");
}

}  // namespace tenure::io
