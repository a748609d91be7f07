#pragma once

#include "compiler/schedules/sort/sort.hpp"

// Sorts or selects on the CPU. A task sorts a row of moderate length by itself (segment_sort.hpp). A long row is first
// dealt into *buckets* of neighbouring keys, of about equal sizes, by all threads; then a task sorts each bucket. If
// the keys span so little that each can have a bucket of its own, that is a counting sort, and the buckets need no more
// work.

namespace tenure::schedules {

std::vector<Call> plan_bucket_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot);

}  // namespace tenure::schedules
