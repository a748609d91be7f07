#include "io/formats/pytorch.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/inflater.hpp"
#include "io/formats/json.hpp"
#include "io/formats/pickle.hpp"
#include "io/formats/zip_directory.hpp"

namespace tenure::io {
namespace {

using PickleKind = PickleValue::Kind;

constexpr std::string_view pickle_name = "/data.pkl";
constexpr std::uint64_t max_pickle_bytes = std::uint64_t{128} << 20;
constexpr int max_container_depth = 64;
/// A pickle can name one value many times over, so these bound what it unfolds to.
constexpr std::size_t max_unfolded_bytes = std::size_t{128} << 20;
constexpr std::size_t max_members = std::size_t{1} << 18;

/// The archive's files, which are all in one folder.
class TorchRecords {
 public:
  TorchRecords(const InputFile& file, std::vector<ZipEntry> entries) : file_(file) {
    for (ZipEntry& entry : entries) {
      if (folder_.empty() && is_pytorch_zip({entry})) folder_ = entry.name.substr(0, entry.name.find('/') + 1);
      entries_.emplace(entry.name, std::move(entry));
    }
  }

  const ZipEntry* find(std::string_view name) const {
    const auto found = entries_.find(folder_ + std::string(name));
    return found == entries_.end() ? nullptr : &found->second;
  }

  /// Empty if there is no such file.
  std::string read(std::string_view name) const {
    const ZipEntry* entry = find(name);
    if (entry == nullptr) return "";
    if (entry->size_bytes > max_pickle_bytes)
      fail<BadContent>("its {} of {} bytes is over the limit of {}", name, entry->size_bytes, max_pickle_bytes);
    const auto [offset_bytes, deflated] = find_zip_data(file_, *entry);
    return deflated ? Inflater(file_, *deflated).read_text(entry->size_bytes)
                    : file_.read_text(offset_bytes, entry->size_bytes);
  }

 private:
  const InputFile& file_;
  std::string folder_;
  std::map<std::string, ZipEntry> entries_;
};

/// For "torch.float32" and "torch.FloatStorage".
DType torch_dtype(const std::string& global) {
  constexpr std::array<std::pair<std::string_view, DType>, 12> storages = {{{"Float", float32},
                                                                            {"Double", float64},
                                                                            {"Half", float16},
                                                                            {"BFloat16", bfloat16},
                                                                            {"Long", int64},
                                                                            {"Int", int32},
                                                                            {"Short", int16},
                                                                            {"Char", int8},
                                                                            {"Byte", uint8},
                                                                            {"Bool", bool_},
                                                                            {"ComplexFloat", complex64},
                                                                            {"ComplexDouble", complex128}}};
  for (const auto& [name, dtype] : storages) {
    if (global == formatted("torch.{}Storage", name)) return dtype;
  }
  const std::optional<DType> dtype = global.starts_with("torch.") ? dtype_from_name(global.substr(6)) : std::nullopt;
  if (!dtype || is_field(*dtype)) fail<BadContent>("dtype {} is not supported", in_quotes(global));
  return *dtype;
}

/// The elements from a view's first to its last, or 0 if it has none.
std::int64_t elements_spanned(const StridedView& view) {
  check_stated_shape(view.shape);
  if (view.strides.size() != view.shape.size()) fail<BadContent>("its strides do not match its shape");
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    std::int64_t length = 0;
    if (view.shape[axis] == 0) return 0;
    if (view.strides[axis] < 0 || __builtin_mul_overflow(view.shape[axis] - 1, view.strides[axis], &length) ||
        __builtin_add_overflow(count, length, &count))
      fail<BadContent>("its strides are negative, or overflow");
  }
  return count;
}

/// The shape of what is stored, if the view only reorders the axes of a packed array.
std::optional<Shape> packed_shape_of(const StridedView& view) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  axes.reserve(view.shape.size());
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) axes.emplace_back(view.strides[axis], view.shape[axis]);
  std::ranges::sort(axes);
  Shape shape = view.shape;
  std::int64_t packed_stride = 1;
  for (std::size_t place = 0; place < axes.size(); packed_stride *= axes[place++].second) {
    if (axes[place].second > 1 && axes[place].first != packed_stride) return std::nullopt;
    shape[axes.size() - 1 - place] = axes[place].second;
  }
  return shape;
}

class CheckpointWalk {
 public:
  CheckpointWalk(std::shared_ptr<const InputFile> file, std::vector<ZipEntry> entries)
      : file_(std::move(file)),
        records_(*file_, std::move(entries)),
        byte_order_(records_.read("byteorder") == "big" ? std::endian::big : std::endian::little),
        bytes_(records_.read(pickle_name.substr(1))),
        pickle_(parse_pickle(bytes_)) {
    mark_holders_of_storages();
  }

  Listing run() && {
    if (const PickleValue& root = at(pickle_.root);
        root.kind == PickleKind::Call && !is_tensor(root) && !is_dict(root)) {
      fail<BadContent>("it holds the Python object {}, and a pickle is never executed; save its state_dict()",
                       in_quotes(callee_of(root)));
    }
    walk(pickle_.root, "", 0);
    return std::move(listing_);
  }

 private:
  const PickleValue& at(std::uint32_t id) const { return pickle_.values[id]; }

  /// An item of a value that must have it.
  const PickleValue& item(const PickleValue& value, std::size_t position, PickleKind kind) const {
    if (position >= value.items.size() || at(value.items[position]).kind != kind)
      fail<BadContent>("its pickle does not describe a tensor as PyTorch does");
    return at(value.items[position]);
  }

  std::string name_of(const PickleValue& global) const {
    constexpr std::size_t max_bytes = 200;
    if (global.kind != PickleKind::Global) return "?";
    return formatted("{}.{}", at(global.items[0]).text.substr(0, max_bytes),
                     at(global.items[1]).text.substr(0, max_bytes));
  }

  std::string callee_of(const PickleValue& call) const {
    return call.kind == PickleKind::Call ? name_of(at(call.items[0])) : "";
  }

  bool is_tensor(const PickleValue& value) const {
    const std::string callee = callee_of(value);
    return callee.starts_with("torch._utils._rebuild_") || callee.starts_with("torch._tensor._rebuild_");
  }

  /// It is not read. But it is data, so it must not pass for an attribute and be lost in silence.
  bool is_numpy_array(const PickleValue& value) const {
    const std::string callee = callee_of(value);
    return callee.starts_with("numpy.") && (callee.ends_with("._reconstruct") || callee.ends_with("._frombuffer"));
  }

  bool is_dict(const PickleValue& value) const {
    const std::string callee = callee_of(value);
    // Python 2 gave an OrderedDict its items as an argument.
    const bool has_items_put =
        callee == "collections.OrderedDict" ? at(value.items[1]).items.empty() : callee == "collections.defaultdict";
    return value.kind == PickleKind::Dict || (has_items_put && value.items.size() % 2 == 0);
  }

  void mark_holders_of_storages() {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> holders;
    std::vector<std::uint32_t> open;
    holds_storage_.resize(pickle_.values.size());
    for (std::uint32_t id = 0; id < pickle_.values.size(); ++id) {
      for (const std::uint32_t held : at(id).items) holders.emplace_back(held, id);
      if (at(id).state != 0) holders.emplace_back(at(id).state, id);
      if (at(id).kind == PickleKind::Persistent || is_numpy_array(at(id))) open.push_back(id);
    }
    std::ranges::sort(holders);
    while (!open.empty()) {
      const std::uint32_t id = open.back();
      open.pop_back();
      if (holds_storage_[id]) continue;
      holds_storage_[id] = true;
      for (auto edge = std::ranges::lower_bound(holders, std::pair(id, 0U)); edge != holders.end() && edge->first == id;
           ++edge)
        open.push_back(edge->second);
    }
  }

  void spend(std::size_t size_bytes, int depth) {
    if (depth > max_container_depth)
      fail<BadContent>("its pickle is nested past the limit of {} levels", max_container_depth);
    // A visit costs something even if it gives no text.
    unfolded_bytes_ += size_bytes + 16;
    if (unfolded_bytes_ > max_unfolded_bytes || listing_.members.size() > max_members) {
      fail<BadContent>("its pickle unfolds past the limit of {} bytes or {} tensors", max_unfolded_bytes, max_members);
    }
  }

  /// Calls `visit` with the key and the value of each entry of a container.
  template <class Visit>
  void for_entries(const PickleValue& value, int depth, const Visit& visit) {
    const bool has_keys = value.kind != PickleKind::Sequence;
    for (std::size_t i = value.kind == PickleKind::Call ? 2 : 0; i < value.items.size(); ++i) {
      std::string key = std::to_string(i);
      if (has_keys) {
        const std::uint32_t id = value.items[i++];
        key = at(id).kind == PickleKind::String ? std::string(at(id).text) : json_of(id, depth + 1);
      }
      spend(key.size(), depth);
      visit(key, value.items[i]);
    }
  }

  std::string json_of(std::uint32_t id, int depth) {
    const PickleValue& value = at(id);
    spend(value.text.size(), depth);
    if (value.kind == PickleKind::Sequence || is_dict(value)) {
      const bool has_keys = value.kind != PickleKind::Sequence;
      std::string text;
      for_entries(value, depth, [&](const std::string& key, std::uint32_t inner) {
        text += (text.empty() ? "" : ", ") + (has_keys ? json_string(key) + ": " : "") + json_of(inner, depth + 1);
      });
      return (has_keys ? '{' : '[') + text + (has_keys ? '}' : ']');
    }
    switch (value.kind) {
      case PickleKind::None: return "null";
      case PickleKind::Bool: return value.integer != 0 ? "true" : "false";
      case PickleKind::Integer: return std::to_string(value.integer);
      case PickleKind::Float: return json_number(std::bit_cast<double>(value.integer));
      case PickleKind::String: return json_string(value.text);
      case PickleKind::Other: return json_string(formatted("<{} bytes>", value.text.size()));
      default: {
        const std::string name = value.kind == PickleKind::Call ? callee_of(value) : name_of(value);
        spend(name.size(), depth);
        return json_string('<' + name + '>');
      }
    }
  }

  void walk(std::uint32_t id, const std::string& name, int depth) {
    const PickleValue& value = at(id);
    spend(name.size(), depth);
    const bool is_container = value.kind == PickleKind::Sequence || is_dict(value);
    if (is_container && (holds_storage_[id] || depth == 0)) {
      return for_entries(value, depth, [&](const std::string& key, std::uint32_t inner) {
        walk(inner, depth == 0 ? key : name + '.' + key, depth + 1);
      });
    }
    if (!holds_storage_[id] && !is_tensor(value)) {
      listing_.attributes.emplace(name, json_of(id, depth));
      return;
    }
    Member member{depth == 0 ? "arr_0" : name, file_, Unreadable{}};
    if (!names_.insert(member.name).second) fail<BadContent>("it has the duplicate key {}", in_quotes(name));
    try {
      member.content = payload_of(value, member.name);
    } catch (const BadContent& cause) {
      member.content = Unreadable{cause.what()};
    }
    listing_.members.push_back(std::move(member));
  }

  Payload payload_of(const PickleValue& value, const std::string& name) {
    if (is_numpy_array(value)) fail<BadContent>("it is a NumPy array within the pickle, and only tensors are read");
    if (!is_tensor(value)) {
      fail<BadContent>("it is the Python object {} with tensors inside, and a pickle is never executed",
                       in_quotes(callee_of(value)));
    }
    const PickleValue* call = &value;
    if (callee_of(*call).starts_with("torch._utils._rebuild_parameter"))
      call = &item(item(*call, 1, PickleKind::Sequence), 0, PickleKind::Call);
    std::string callee = callee_of(*call);
    const PickleValue* arguments = &item(*call, 1, PickleKind::Sequence);
    // A subclass, or a tensor with attributes: the function that makes the tensor, its class, and the arguments.
    if (callee == "torch._tensor._rebuild_from_type_v2") {
      callee = name_of(item(*arguments, 0, PickleKind::Global));
      arguments = &item(*arguments, 2, PickleKind::Sequence);
    }
    const bool names_dtype = callee == "torch._utils._rebuild_tensor_v3";
    if (!names_dtype && callee != "torch._utils._rebuild_tensor_v2")
      fail<BadContent>("it is made by {}, and only dense tensors are read", in_quotes(callee));
    // They are the storage, the offset, the shape, the strides, two for gradients, perhaps the dtype, and flags.
    const std::size_t flags = names_dtype ? 7 : 6;
    if (flags < arguments->items.size() && !at(arguments->items[flags]).items.empty())
      fail<BadContent>("it is a conjugated or negated view; save it after resolve_conj() and resolve_neg()");
    const PickleValue& storage = item(item(*arguments, 0, PickleKind::Persistent), 0, PickleKind::Sequence);
    const DType dtype = torch_dtype(
        name_of(names_dtype ? item(*arguments, 6, PickleKind::Global) : item(storage, 1, PickleKind::Global)));
    return view_of_storage(name, item(storage, 2, PickleKind::String).text, dtype,
                           item(*arguments, 1, PickleKind::Integer).integer,
                           {integers_of(item(*arguments, 2, PickleKind::Sequence)),
                            integers_of(item(*arguments, 3, PickleKind::Sequence))});
  }

  Shape integers_of(const PickleValue& tuple) const {
    if (tuple.items.size() > max_rank) fail<BadContent>("its rank is over the limit of {}", max_rank);
    Shape integers;
    while (integers.size() < tuple.items.size())
      integers.push_back(item(tuple, integers.size(), PickleKind::Integer).integer);
    return integers;
  }

  Payload view_of_storage(const std::string& name, std::string_view key, DType dtype, std::int64_t offset,
                          StridedView view) {
    const ZipEntry* entry = records_.find(formatted("data/{}", key.substr(0, 256)));
    if (entry == nullptr) fail<BadContent>("its storage {} is missing", in_quotes(key));
    const std::int64_t count = elements_spanned(view);
    if (count == 0) return {{.dtype = dtype, .shape = view.shape}};
    const auto stored_count = static_cast<std::int64_t>(entry->size_bytes / itemsize(dtype));
    if (offset < 0 || offset > stored_count || count > stored_count - offset)
      fail<BadContent>("it reaches outside its storage of {} elements", stored_count);

    // PyTorch may leave the checksums out, and does not check them.
    const auto [data_bytes, deflated] = find_zip_data(*file_, *entry);
    const std::optional<Shape> packed = packed_shape_of(view);
    const ArrayHeader array{dtype, byte_order_, false, packed.value_or(Shape{count})};
    Payload payload{array, (deflated ? 0 : data_bytes) + static_cast<std::uint64_t>(offset) * itemsize(dtype),
                    deflated};
    const auto [first, is_first] =
        first_names_.emplace(formatted("{} {} {} {} {}", data_bytes, dtype_name(dtype), offset, to_string(view.shape),
                                       to_string(view.strides)),
                             name);
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) view.strides[axis] *= view.shape[axis] > 1 ? 1 : 0;
    payload.meaning = std::make_shared<const Meaning>(
        Meaning{.view = std::move(view), .same_as = is_first ? std::nullopt : std::optional(first->second)});
    return payload;
  }

  const std::shared_ptr<const InputFile> file_;
  const TorchRecords records_;
  const std::endian byte_order_;
  const std::string bytes_;
  const Pickle pickle_;
  /// For each value, whether a storage or a NumPy array can be reached from it.
  std::vector<bool> holds_storage_;
  std::size_t unfolded_bytes_ = 0;
  std::set<std::string> names_;
  /// The first member that is each view of a storage.
  std::map<std::string, std::string> first_names_;
  Listing listing_;
};

}  // namespace

bool is_pytorch_zip(const std::vector<ZipEntry>& entries) {
  return std::ranges::any_of(entries, [](const ZipEntry& entry) {
    return entry.name.ends_with(pickle_name) && std::ranges::count(entry.name, '/') == 1;
  });
}

bool starts_as_old_pytorch(std::string_view start) { return start.starts_with("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"); }

Listing list_pytorch(const std::shared_ptr<const InputFile>& file, std::vector<ZipEntry> entries) {
  return CheckpointWalk(file, std::move(entries)).run();
}

}  // namespace tenure::io
