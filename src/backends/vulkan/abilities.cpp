#include "backends/vulkan/abilities.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "base/error.hpp"

namespace tenure::vulkan {
namespace {

struct Setting {
  std::string_view name;
  std::int64_t Abilities::*value;
  /// The smallest value that may be set: Vulkan's guaranteed minimum, where the schedules rely on it.
  std::int64_t least = 0;
};

constexpr std::array<Setting, 23> all_settings = {{
    {"group_size", &Abilities::group_size, 128},
    {"group_count", &Abilities::group_count, 1},
    {"shared_bytes", &Abilities::shared_bytes, 16 << 10},
    {"push_bytes", &Abilities::push_bytes, 16},
    {"allocation_bytes", &Abilities::allocation_bytes, 16 << 20},
    {"allocation_count", &Abilities::allocation_count, 16},
    {"subgroup_size", &Abilities::subgroup_size, 4},
    {"submission_microseconds", &Abilities::submission_microseconds, 1},
    {"shuffles", &Abilities::shuffles},
    {"float64", &Abilities::float64},
    {"int64_atomics", &Abilities::int64_atomics},
    {"shared_int64_atomics", &Abilities::shared_int64_atomics},
    {"float32_atomic_add", &Abilities::float32_atomic_add},
    {"float64_atomic_add", &Abilities::float64_atomic_add},
    {"sparse_binding", &Abilities::sparse_binding},
    {"imports", &Abilities::imports},
    {"fused_multiply_add", &Abilities::fused_multiply_add},
    {"exact_division", &Abilities::exact_division},
    {"reciprocal_sqrt", &Abilities::reciprocal_sqrt},
    {"float16_matrices", &Abilities::float16_matrices},
    {"bfloat16_matrices", &Abilities::bfloat16_matrices},
    {"int8_matrices", &Abilities::int8_matrices},
    {"float16_conversions", &Abilities::float16_conversions},
}};

std::int64_t power_of_two_within(std::int64_t limit) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(limit)));
}

}  // namespace

void Abilities::lower(std::string_view settings) {
  while (!settings.empty()) {
    const std::string_view text = settings.substr(0, settings.find(','));
    settings.remove_prefix(std::min(settings.size(), text.size() + 1));
    const std::string_view name = text.substr(0, text.find('='));
    const std::string_view digits = text.substr(std::min(text.size(), name.size() + 1));
    const auto* setting = std::ranges::find(all_settings, name, &Setting::name);
    if (setting == all_settings.end()) fail<DeviceError>("TENURE_VULKAN_LIMITS: there is no limit '{}'", name);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size() || number < setting->least)
      fail<DeviceError>("TENURE_VULKAN_LIMITS: {} must be a whole number of at least {}", name, setting->least);

    if (setting->value != &Abilities::subgroup_size) {
      this->*setting->value = std::min(this->*setting->value, number);
    } else if (number != subgroup_size) {
      subgroup_size = power_of_two_within(std::min<std::int64_t>(number, 128));
      shuffles = 0;
    }
  }
}

ir::Target Abilities::target() const {
  // A team combines one value from each of its subgroups serially, so the number of subgroups must stay small.
  const std::int64_t useful_size = shuffles != 0 ? std::clamp<std::int64_t>(32 * subgroup_size, 256, 1024) : 256;
  const std::int64_t max_group_size = power_of_two_within(std::min(group_size, useful_size));
  return {.max_group_size = static_cast<int>(max_group_size),
          .subgroup_size = static_cast<int>(subgroup_size),
          .shared_bytes =
              std::min<std::int64_t>(shared_bytes, 48 << 10) - (shuffles != 0 ? 0 : max_group_size * exchange_bytes),
          .fused_multiply_add = fused_multiply_add != 0,
          .exact_division = exact_division != 0,
          .half_conversions = float16_conversions != 0,
          .reciprocal_sqrt = reciprocal_sqrt != 0,
          .float32_atomic_add = float32_atomic_add != 0,
          .float64_atomic_add = float64_atomic_add != 0,
          .shared_float_atomic_add = false,
          .int64_atomics = int64_atomics != 0,
          .float16_fragments = has_matrices() && float16_matrices != 0,
          .bfloat16_fragments = has_matrices() && bfloat16_matrices != 0,
          .int8_fragments = has_matrices() && int8_matrices != 0,
          .fast_exp2 = true,
          .exchanges_need_group = shuffles == 0,
          .limits_loops = limits_loops,
          .max_user_group_size =
              static_cast<int>(shuffles != 0 ? std::min<std::int64_t>(group_size, 1024) : max_group_size)};
}

}  // namespace tenure::vulkan
