#include "library/fft/tables.hpp"

#include <bit>

#include "compiler/schedules/fft/butterfly.hpp"
#include "library/ops/update.hpp"
#include "runtime/memory/serial_lock.hpp"
#include "runtime/transfer/transfer.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::fft {
namespace {

using schedules::fft::root_of_unity;

template <class Part>
Tensor uploaded_as(const Home& home, const std::vector<Wide>& entries) {
  const std::vector<std::complex<Part>> rounded(entries.begin(), entries.end());
  const runtime::MemorySource source(std::as_bytes(std::span(rounded)));
  const runtime::SerialLock turn(home.context);
  const Shape shape = {std::ssize(entries)};
  return core::wrap(graph::make_input(home.context, home.dtype, shape,
                                      runtime::upload(home.context, {&source, {home.dtype, shape}})));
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
  return home.dtype == complex64 ? uploaded_as<float>(home, entries) : uploaded_as<double>(home, entries);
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

Tensor twiddle_matrix(const Home& home, std::int64_t rows, std::int64_t columns, std::int64_t step,
                      std::int64_t order) {
  KeyBuilder key;
  key.add(std::string_view("matrix of roots"), rows, columns, step, order);
  return remembered(home, key, [&] {
    std::vector<Wide> entries;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (const Wide& entry : Roots{columns, order, 0, row * step}.on_host()) entries.push_back(entry);
    }
    return reshape(uploaded(home, entries), {rows, columns});
  });
}

}  // namespace tenure::fft
