// Each item takes a run of the tile, and has a counter of its own for every digit. Summed by digit and then by item,
// the counters say where each item's elements go.
#include "kernels/tile_sort.hpp"

#include <algorithm>

namespace tenure::kernels {
namespace {

using dsl::Array;
using dsl::Value;

/// The low half of a word counts one of the lower digits, and the high half one of the upper. A line of words has one
/// for each item, so no two items meet in a bank.
constexpr int counter_bits = 16;
constexpr int digit_lines = (1 << SharedTile::digit_bits) / 2;
/// With a line of zeros, an item's share of the scan is odd.
constexpr int counter_lines = digit_lines + 1;

}  // namespace

GroupSum::GroupSum(const Value& own, const Value& item, int group_size) : total(0) {
  const int span = std::min(group_size, dsl::current_target().subgroup_size);
  const Value place = item & (span - 1);
  Value running = own;
  for (int distance = 1; distance < span; distance *= 2)
    running = running + select(place >= distance, items_up(running, distance), 0);

  const Array subgroups = Array::shared(own.dtype(), group_size / span);
  subgroups.store(item / span, running, place == span - 1);
  dsl::barrier();
  before = running - own;
  for (int subgroup = 0; subgroup < group_size / span; ++subgroup) {
    const Value sum = subgroups.load(subgroup);
    before = before + select(item / span > subgroup, sum, 0);
    total = total + sum;
  }
}

SharedTile::SharedTile(DType key, std::optional<DType> tag, int group_size, int per_item)
    : group_size_(group_size),
      per_item_(per_item),
      item_(dsl::item_id(int32)),
      keys_(Array::shared(key, std::int64_t{group_size} * per_item)),
      counters_(Array::shared(uint32, std::int64_t{group_size} * counter_lines)) {
  if (tag) tags_ = Array::shared(*tag, std::int64_t{group_size} * per_item);
}

std::int64_t SharedTile::shared_bytes(DType key, std::optional<DType> tag, int group_size, int per_item) {
  const auto element_bytes = static_cast<std::int64_t>(itemsize(key) + (tag ? itemsize(*tag) : 0));
  return group_size * (per_item * element_bytes + counter_lines * static_cast<std::int64_t>(itemsize(uint32)));
}

std::vector<Value> SharedTile::interleaved_places() const {
  std::vector<Value> places;
  while (std::ssize(places) < per_item_) places.push_back(item_ + std::ssize(places) * group_size_);
  return places;
}

SharedTile::Element SharedTile::load(const Value& place) const {
  return {keys_.load(place), tags_ ? tags_->load(place) : Value(0)};
}

void SharedTile::store(const Value& place, const Element& element) const {
  keys_.store(place, element.key);
  if (tags_) tags_->store(place, element.tag);
}

void SharedTile::fill(const std::function<Element(const Value& place)>& element_at) const {
  const std::vector<Value> places = interleaved_places();
  std::vector<Element> elements(places.size());
  // All the reads start before the first is waited for.
  std::ranges::transform(places, elements.begin(), element_at);
  for (std::size_t turn = 0; turn < places.size(); ++turn) store(places[turn], elements[turn]);
  dsl::barrier();
}

void SharedTile::scan_counters() const {
  dsl::barrier();
  const Value share = item_ * counter_lines;
  std::vector<Value> counts;
  Value own = 0;
  for (int word = 0; word < counter_lines; ++word) own = own + counts.emplace_back(counters_.load(share + word));
  const GroupSum sum(own, item_, group_size_);
  // The upper digits follow all of the lower.
  Value running = sum.before + (sum.total << counter_bits);
  for (int word = 0; word < counter_lines; ++word) {
    counters_.store(share + word, running);
    running = running + counts[word];
  }
  dsl::barrier();
}

void SharedTile::sort_by(const Digits& digits_of) const {
  std::vector<Element> run;
  while (std::ssize(run) < per_item_) run.push_back(load(item_ * per_item_ + std::ssize(run)));
  const std::vector<Value> digits = digits_of(run);
  const auto word_of = [&](const Value& digit) { return (digit & (digit_lines - 1)) * group_size_ + item_; };
  const auto shift_of = [](const Value& digit) { return convert(digit & digit_lines, uint32) * (counter_bits / digit_lines); };

  for (int line = 0; line < counter_lines; ++line) counters_.store(item_ + line * group_size_, 0);
  std::vector<Value> earlier;
  for (const Value& digit : digits) {
    const Value word = earlier.emplace_back(counters_.load(word_of(digit)));
    counters_.store(word_of(digit), word + (Value(1) << shift_of(digit)));
  }
  scan_counters();
  for (std::size_t turn = 0; turn < run.size(); ++turn) {
    const Value places = counters_.load(word_of(digits[turn])) + earlier[turn];
    store(convert((places >> shift_of(digits[turn])) & ((1 << counter_bits) - 1), int32), run[turn]);
  }
  dsl::barrier();
}

}  // namespace tenure::kernels
