#include "io/formats/hdf5/hdf5.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "io/formats/hdf5/attributes.hpp"
#include "io/formats/hdf5/dataset.hpp"
#include "io/formats/hdf5/types.hpp"

namespace tenure::io {
namespace hdf5 {
namespace {

constexpr std::uint64_t max_attribute_bytes = std::uint64_t{256} << 20;
constexpr std::size_t max_links = std::size_t{1} << 20;
constexpr std::ptrdiff_t max_link_depth = 64;
/// NetCDF puts this before the name of a variable that has a dimension's name, and is not its coordinate.
constexpr std::string_view hidden_prefix = "_nc4_non_coord_";

struct Link {
  std::string name;
  LinkType type;
  std::uint64_t address;
};

std::vector<Link> links_of(const Session& h5, Id file) {
  std::vector<Link> links;
  const auto add = [](Id /*group*/, const char* name, const LinkInfo* info, void* list) {
    std::vector<Link>& all = *static_cast<std::vector<Link>*>(list);
    all.push_back({name, info->type, info->type == LinkType::Hard ? info->address : 0});
    return all.size() > max_links || std::ranges::count(all.back().name, '/') > max_link_depth ? 1 : 0;
  };
  if (h5.checked(h5->Lvisit(file, 0, 0, add, &links)) > 0)
    fail<BadContent>("it is over the limit of {} links, or of {} levels of groups", max_links, max_link_depth);
  return links;
}

struct Dataset {
  Link link;
  Space space = {};
  ObjectAttributes attributes = {};
  /// The position of each axis' dimension scale among the datasets.
  std::vector<std::optional<std::size_t>> scales = {};
  std::string problem = {};
};

std::string last_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

class FileWalk {
 public:
  explicit FileWalk(const std::shared_ptr<const InputFile>& input)
      : file_(std::make_shared<const OpenedFile>(h5_, input)) {}

  Listing run() && {
    add_group_attributes(Handle(file_->open_object(h5_, "/")), "");
    for (Link& link : links_of(h5_, file_->id())) visit({std::move(link)});
    find_scales();
    std::set<std::string> names;
    for (const Dataset& dataset : datasets_) {
      runtime::poll();
      if (dataset.attributes.is_only_dimension) continue;
      std::string name = dataset.link.name;
      if (const std::size_t start = name.rfind('/') + 1; last_name(name).starts_with(hidden_prefix))
        name.erase(start, hidden_prefix.size());
      if (names.insert(name).second) listing_.members.push_back({std::move(name), file_->input(), content_of(dataset)});
    }
    return std::move(listing_);
  }

 private:
  void add_group_attributes(Id group, const std::string& prefix) {
    for (auto& [name, json] : read_attributes(h5_, group, heap_, left_bytes_).json)
      listing_.attributes.emplace(prefix + name, std::move(json));
  }

  void visit(Dataset dataset) {
    runtime::poll();
    const Link& link = dataset.link;
    constexpr std::string_view is_outside = "and no path is followed outside the file";
    try {
      if (link.type != LinkType::Hard && link.type != LinkType::Soft)
        fail<BadContent>("it is a link to another file, {}", is_outside);
      const Handle object(file_->open_object(h5_, link.name));
      const ObjectType type = h5_->Iget_type(object);
      if (type == ObjectType::Group && link.type == LinkType::Hard && groups_.insert(link.address).second)
        add_group_attributes(object, link.name + '/');
      if (type != ObjectType::Dataset) return;
      dataset.attributes = read_attributes(h5_, object, heap_, left_bytes_);
      // The properties of a type of varying length have a fill value in the heap, so such a type is refused first.
      // Asking a virtual dataset for its shape may open its sources; one that stores something is not virtual.
      try {
        type_of(h5_, Handle(h5_->Dget_type(object)));
      } catch (const BadContent&) {
        if (h5_->Dget_storage_size(object) > 0) dataset.space = space_of(h5_, Handle(h5_->Dget_space(object)));
        throw;
      }
      const Handle creation(h5_->Dget_create_plist(object));
      if (h5_->Pget_layout(creation) == Layout::Virtual || h5_->Pget_external_count(creation) > 0)
        fail<BadContent>("it is a virtual dataset or has external storage, {}", is_outside);
      dataset.space = space_of(h5_, Handle(h5_->Dget_space(object)));
    } catch (const BadContent& cause) {
      dataset.problem = cause.what();
    }
    datasets_.push_back(std::move(dataset));
  }

  void find_scales() {
    std::map<std::uint64_t, std::size_t> by_address;
    std::map<double, std::size_t> by_id;
    for (std::size_t position = 0; position < datasets_.size(); ++position) {
      const ObjectAttributes& attributes = datasets_[position].attributes;
      if (!attributes.is_scale || datasets_[position].link.address == 0) continue;
      by_address.emplace(datasets_[position].link.address, position);
      if (!attributes.dimension_id.empty()) by_id.emplace(attributes.dimension_id[0], position);
    }
    const auto find = [](const auto& known, const auto& keys, std::size_t axis) {
      const auto found = axis < keys.size() ? known.find(keys[axis]) : known.end();
      return found != known.end() ? std::optional(found->second) : std::nullopt;
    };
    for (std::size_t position = 0; position < datasets_.size(); ++position) {
      Dataset& dataset = datasets_[position];
      const ObjectAttributes& attributes = dataset.attributes;
      for (std::size_t axis = 0; axis < dataset.space.shape.size(); ++axis) {
        const std::optional<std::size_t> scale = !attributes.is_scale
                                                     ? find(by_address, attributes.scale_addresses, axis)
                                                 : axis == 0 ? position
                                                             : find(by_id, attributes.dimension_ids, axis);
        dataset.scales.push_back(scale);
        if (scale && dataset.space.is_unlimited[axis] && !datasets_[*scale].attributes.dimension_id.empty())
          lengths_[*scale] = std::max(lengths_[*scale], dataset.space.shape[axis]);
      }
    }
  }

  decltype(Member::content) content_of(const Dataset& dataset) const {
    Shape shape = dataset.space.shape;
    if (!dataset.problem.empty())
      return Unreadable{dataset.problem, "", shape.empty() ? std::nullopt : std::optional(shape)};
    Meaning meaning{.attributes = dataset.attributes.json};
    const std::vector<std::string>& labels = dataset.attributes.labels;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::optional<std::size_t> scale = dataset.scales[axis];
      const bool has_label = axis < labels.size() && !labels[axis].empty();
      meaning.dimensions.push_back(has_label ? labels[axis] : scale ? last_name(datasets_[*scale].link.name) : "");
      if (scale && dataset.space.is_unlimited[axis] && lengths_.contains(*scale)) shape[axis] = lengths_.at(*scale);
    }
    if (std::ranges::all_of(meaning.dimensions, &std::string::empty)) meaning.dimensions.clear();
    try {
      Payload payload = dataset_payload(h5_, file_, dataset.link.name, shape);
      if (const ArrayHeader& array = payload.array; array.shape.size() == shape.size()) {
        find_cf_packing(meaning, array.dtype, dataset.attributes.numbers);
      } else {
        const std::string type = formatted("|S{}", array.shape.back());
        meaning.encoding = Foreign{{FileFormat::Npy, '\'' + type + '\'', false, byte_size(array.shape, uint8)},
                                   shape,
                                   parse_numpy_type(type).cause};
      }
      payload.meaning = std::make_shared<const Meaning>(std::move(meaning));
      return payload;
    } catch (const BadContent& cause) {
      return Unreadable{cause.what(), "", shape};
    }
  }

  const Session h5_;
  const std::shared_ptr<const OpenedFile> file_;
  GlobalHeap heap_{h5_, *file_->input(), file_->id()};
  std::uint64_t left_bytes_ = max_attribute_bytes;
  /// The addresses of those that have been seen, since one may have several names.
  std::set<std::uint64_t> groups_;
  std::vector<Dataset> datasets_;
  /// In NetCDF, an unlimited dimension is as long as the longest of its variables. These are by the scale's position.
  std::map<std::size_t, std::int64_t> lengths_;
  Listing listing_;
};

}  // namespace
}  // namespace hdf5

bool starts_as_hdf5(std::string_view start) {
  for (std::size_t offset_bytes = 0; offset_bytes < start.size();
       offset_bytes = std::max<std::size_t>(2 * offset_bytes, 512)) {
    if (start.substr(offset_bytes).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

Listing list_hdf5(const std::shared_ptr<const InputFile>& file) { return hdf5::FileWalk(file).run(); }

}  // namespace tenure::io
