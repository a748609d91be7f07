#include "io/formats/model_folder.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/gguf.hpp"
#include "io/formats/listing.hpp"

namespace tenure::io {

std::string find_model_in(const std::string& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error))
    names.push_back(entry->path().filename());
  if (error) throw BadContent(error.message());
  // macOS leaves a "._" file beside each real one.
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.') || is_later_gguf_part(name); });
  std::ranges::sort(names);

  // A snapshot often has one model in several formats, and a trainer's other state in further pickles. So the first
  // ending that any file has decides.
  constexpr std::array endings = {
      ".safetensors.index.json", ".safetensors", ".bin.index.json", "model.bin", ".gguf", ".pt", ".pth", ".ckpt"};
  for (const std::string_view ending : endings) {
    std::vector<std::string> found;
    std::ranges::copy_if(names, std::back_inserter(found),
                         [&](const std::string& name) { return has_extension(name, ending); });
    if (found.size() == 1) return std::filesystem::path(folder) / found[0];
    if (found.size() > 1) {
      fail<BadContent>("it is a directory with {} models, such as {} and {}; name one", found.size(),
                       in_quotes(found[0]), in_quotes(found[1]));
    }
  }
  fail<BadContent>("it is a directory that is no Zarr store, and holds no model and no index of one");
}

}  // namespace tenure::io
