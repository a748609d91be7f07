// Each item takes a contiguous run of the tile, and has its own counter for every digit. A prefix sum of the counters,
// ordered by digit and then by item, gives the destination of each item's elements.
#include "compiler/schedules/sort/tile_sort.hpp"

#include <algorithm>

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;

/// A 32-bit word packs two counters: one for a digit in the lower half of the range, and one for a digit in the upper
/// half. A line of words has one word for each item, so there are no bank conflicts.
constexpr DType counter = uint16;
constexpr int counter_bits = 16;
constexpr int digit_lines = (1 << SharedTile::digit_bits) / 2;
/// An extra line of zeros makes the number of words that each item scans odd, which avoids bank conflicts.
constexpr int counter_lines = digit_lines + 1;

}  // namespace

GroupSum::GroupSum(const Value& own, const Value& item, int group_size) : total(0) {
  const int span = std::min(group_size, tracing::current_target().subgroup_size);
  const Value place = item & (span - 1);
  Value running = own;
  for (int distance = 1; distance < span; distance *= 2)
    running = running + select(place >= distance, items_up(running, distance), 0);

  const Array subgroups = Array::shared(own.dtype(), group_size / span);
  subgroups.store(item / span, running, place == span - 1);
  tracing::barrier();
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
      item_(tracing::item_id(int32)),
      keys_(Array::shared(key, std::int64_t{group_size} * per_item)),
      counters_(Array::shared(counter, std::int64_t{2} * group_size * counter_lines)) {
  if (tag) tags_ = Array::shared(*tag, std::int64_t{group_size} * per_item);
}

std::int64_t SharedTile::shared_bytes(DType key, std::optional<DType> tag, int group_size, int per_item) {
  const auto element_bytes = static_cast<std::int64_t>(itemsize(key) + (tag ? itemsize(*tag) : 0));
  return group_size * (per_item * element_bytes + 2 * counter_lines * static_cast<std::int64_t>(itemsize(counter)));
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
  tracing::barrier();
}

void SharedTile::scan_counters() const {
  tracing::barrier();
  const Value share = item_ * (2 * counter_lines);
  std::vector<Value> words;
  Value own = 0;
  for (int word = 0; word < counter_lines; ++word) {
    const Value pair = counters_.load_run(share + 2 * word, 2);
    own =
        own + words.emplace_back(convert(extract(pair, 0), uint32) | convert(extract(pair, 1), uint32) << counter_bits);
  }
  const GroupSum sum(own, item_, group_size_);
  // The digits of the upper half come after all those of the lower half, so they start at the lower half's total.
  Value running = sum.before + (sum.total << counter_bits);
  for (int word = 0; word < counter_lines; ++word) {
    counters_.store(share + 2 * word,
                    tracing::pack({convert(running, counter), convert(running >> counter_bits, counter)}));
    running = running + words[word];
  }
  tracing::barrier();
}

void SharedTile::sort_by(const Digits& digits_of) const {
  std::vector<Element> run;
  while (std::ssize(run) < per_item_) run.push_back(load(item_ * per_item_ + std::ssize(run)));
  std::vector<Value> indices = digits_of(run);
  for (Value& digit : indices)
    digit = ((digit & (digit_lines - 1)) * group_size_ + item_) * 2 + (digit >> (digit_bits - 1));

  for (int line = 0; line < counter_lines; ++line)
    counters_.store((item_ + line * group_size_) * 2, tracing::constant_bits({counter, 2}, 0));
  std::vector<Value> earlier;
  for (const Value& index : indices) counters_.store(index, earlier.emplace_back(counters_.load(index)) + 1);
  scan_counters();
  for (std::size_t turn = 0; turn < run.size(); ++turn)
    store(convert(counters_.load(indices[turn]) + earlier[turn], int32), run[turn]);
  tracing::barrier();
}

}  // namespace tenure::schedules
