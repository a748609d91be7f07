#include "library/fft/tables.hpp"

#include <array>
#include <bit>

#include "compiler/schedules/fft/butterfly.hpp"
#include "library/ops/update.hpp"
#include "runtime/memory/serial_lock.hpp"
#include "runtime/transfer/transfer.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::fft {
namespace {

using schedules::fft::root_of_unity;

template <class Stored, class Entry>
Tensor uploaded_as(const Home& home, const std::vector<Entry>& entries) {
  const std::vector<Stored> stored(entries.begin(), entries.end());
  const runtime::MemorySource source(std::as_bytes(std::span(stored)));
  const runtime::SerialLock turn(home.context);
  const Shape shape = {std::ssize(entries)};
  return core::wrap(graph::make_input(home.context, home.dtype, shape,
                                      runtime::upload(home.context, {&source, {home.dtype, shape}})));
}

/// Each is a product of one root for each byte of its exponent.
std::vector<std::uint64_t> field_roots(const Field& field, const schedules::fft::RootPowers& roots) {
  std::vector<std::uint64_t> residues(roots.exponents.size(), 1);
  for (int shift = 0; std::int64_t{1} << shift < roots.order; shift += 8) {
    const std::uint64_t step = field_root(field, std::int64_t{1} << shift, roots.order);
    std::array<std::uint64_t, 256> factors = {1};
    for (std::size_t digit = 1; digit < factors.size(); ++digit)
      factors[digit] = field_product(field, factors[digit - 1], step);
    for (std::size_t at = 0; at < residues.size(); ++at)
      residues[at] =
          field_product(field, residues[at], factors[(roots.exponents[at] & (roots.order - 1)) >> shift & 255]);
  }
  return residues;
}

/// Each root is the product of two from short tables. The second is near 1, and only its difference from 1 is stored,
/// so that it adds little error.
Tensor computed_on_device(const Home& home, const Roots& roots) {
  const int low_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(roots.order))) / 2;
  const std::int64_t low_count = std::int64_t{1} << low_bits;
  const auto short_table = [&](std::int64_t count, std::int64_t step, long double subtracted) {
    KeyBuilder key;
    key.add(std::string_view("factors of roots"), roots.order, step);
    return remembered(home, key, [&] {
      std::vector<Wide> entries = Roots{count, roots.order, 0, step}.on_host();
      for (Wide& entry : entries) entry -= subtracted;
      return uploaded(home, entries);
    });
  };
  const Tensor k = core::iota({roots.count}, home.context);
  const Tensor exponents = ((k * roots.square + roots.linear) * k + roots.constant) % roots.order;
  const Tensor high =
      ops::take_unchecked(short_table(ceil_div(roots.order, low_count), low_count, 0), exponents >> low_bits, 0);
  return high + high * ops::take_unchecked(short_table(low_count, 1, 1), exponents & (low_count - 1), 0);
}

}  // namespace

Tensor remembered(const Home& home, KeyBuilder key, const std::function<Tensor()>& make) {
  key.add(home.dtype);
  runtime::TableCache& cache = home.context.tables();
  if (const std::shared_ptr<const void> known = cache.find(key.hash())) return *static_cast<const Tensor*>(known.get());
  Tensor table = make();
  const graph::NodePtr base = graph::base_of(core::node_of(table));
  if (base->size_bytes() > runtime::TableCache::max_table_bytes || (!base->is_evaluated && engine::is_recording_only()))
    return table;
  engine::evaluate_unasked({&base, 1});
  // As an input it can be part of an exported program.
  if (base->kind() != ir::NodeKind::Input)
    table = core::wrap(graph::make_input(home.context, table.dtype(), table.shape(), engine::resident_buffer(base)));
  cache.insert(key.hash(), std::make_shared<const Tensor>(table), base->size_bytes());
  return table;
}

Tensor uploaded(const Home& home, const std::vector<Wide>& entries) {
  return home.dtype == complex64 ? uploaded_as<std::complex<float>>(home, entries)
                                 : uploaded_as<std::complex<double>>(home, entries);
}

Tensor uploaded(const Home& home, const std::vector<std::uint64_t>& residues) {
  const Field& field = field_of(home.dtype);
  std::vector<std::uint64_t> words = residues;
  for (std::uint64_t& word : words) word = field_bits(field, word);
  return field.word() == uint32 ? uploaded_as<std::uint32_t>(home, words) : uploaded_as<std::uint64_t>(home, words);
}

Tensor uploaded(const Home& home, const schedules::fft::RootPowers& roots) {
  if (is_field(home.dtype)) return uploaded(home, field_roots(field_of(home.dtype), roots));
  std::vector<Wide> entries;
  entries.reserve(roots.exponents.size());
  for (const std::int64_t exponent : roots.exponents) entries.push_back(root_of_unity(exponent, roots.order));
  return uploaded(home, entries);
}

Tensor tabulated(std::string_view name, std::int64_t parameter, std::int64_t count, const Tensor& beside,
                 const std::function<Tensor(const Tensor&)>& function) {
  const auto make = [&] { return function(ops::count_up(count, beside)); };
  if (count > max_host_entries || !core::context_of(beside).properties().runs_kernels) return make();
  KeyBuilder key;
  key.add(name, parameter, count);
  return remembered({int64, core::context_of(beside)}, key, make);
}

std::vector<Wide> Roots::on_host() const {
  std::vector<Wide> entries(count);
  for (std::int64_t k = 0; k < count; ++k) entries[k] = root_of_unity((square * k + linear) * k + constant, order);
  return entries;
}

Tensor table_of(const Home& home, const Roots& roots) {
  KeyBuilder key;
  key.add(std::string_view("roots"), roots.count, roots.order, roots.square, roots.linear, roots.constant);
  return remembered(home, key, [&] {
    return roots.count <= max_host_entries ? uploaded(home, roots.on_host()) : computed_on_device(home, roots);
  });
}

Tensor twiddle_matrix(const Home& home, std::int64_t rows, std::int64_t columns, std::int64_t step, std::int64_t order,
                      bool is_bit_reversed) {
  KeyBuilder key;
  key.add(std::string_view("matrix of roots"), rows, columns, step, order, is_bit_reversed);
  return remembered(home, key, [&] {
    schedules::fft::RootPowers roots{{}, order};
    for (std::int64_t position = 0; position < rows; ++position) {
      const std::int64_t row = is_bit_reversed ? schedules::fft::bit_reversed(position, rows) : position;
      for (std::int64_t column = 0; column < columns; ++column) roots.exponents.push_back(row * column * step);
    }
    return reshape(uploaded(home, roots), {rows, columns});
  });
}

}  // namespace tenure::fft
