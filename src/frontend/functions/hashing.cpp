#include "tenure/hashing.hpp"

#include "base/dtype.hpp"
#include "frontend/functions/records.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::functions {
namespace {

template <class Item>
Value list_of(const std::vector<Item>& items) {
  std::vector<Value> values;
  for (const Item& item : items) {
    if constexpr (std::is_integral_v<Item>) {
      values.push_back({Number(Integer{item})});
    } else {
      values.push_back(list_of(item));
    }
  }
  return {Sequence(Sequence::Kind::List, std::move(values))};
}

/// The entries of one of the named tuples below, or of a plain tuple in that order. It may have further ones.
const std::vector<Value>& entries_of(const Argument& argument, const Record& record) {
  const auto* given = argument.value.get<Sequence>();
  if (given == nullptr || given->items().size() < record.fields.size())
    reject(argument.value, argument.name, formatted("a {}", record.name));
  return given->items();
}

}  // namespace

template <>
struct Result<Poseidon2Constants> {
  static constexpr std::string_view annotation = "Poseidon2Constants";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"external", "internal", "diagonal", "matrix", "degree"}};
    return type;
  }
  static Value write(const Poseidon2Constants& result) {
    return {Sequence(Sequence::Kind::Tuple,
                     {list_of(result.external), list_of(result.internal), list_of(result.diagonal),
                      list_of(result.matrix), integer_to_value(result.degree)},
                     &record())};
  }
};

template <>
struct Result<MerkleOpening> {
  static constexpr std::string_view annotation = "MerkleOpening";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"row", "path"}};
    return type;
  }
  static Value write(const MerkleOpening& result) { return named_tuple(record(), result.row, result.path); }
};

template <>
struct Result<MerkleTree> {
  static constexpr std::string_view annotation = "MerkleTree";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"root", "rows", "digests"}};
    return type;
  }
  static Value write(const MerkleTree& tree) {
    const auto fixed = [](const Tensor& x) { return Value{Handle(x).read_only()}; };
    const auto written = [](const std::optional<Poseidon2Constants>& constants) {
      return constants ? Result<Poseidon2Constants>::write(*constants) : Value{};
    };
    std::vector<Value> members = {fixed(tree.root), fixed(tree.rows), fixed(tree.digests)};
    // A tree with the default constants is only tensors, so a PROGRAM can print and save it.
    if (!tree.options.compression && !tree.options.sponge) return {Sequence(Sequence::Kind::Tuple, members, &record())};
    static const Record& with_constants = *new Record{annotation, {"root", "rows", "digests", "constants"}};
    members.push_back(
        {Sequence(Sequence::Kind::Tuple, {written(tree.options.compression), written(tree.options.sponge)})});
    return {Sequence(Sequence::Kind::Tuple, members, &with_constants)};
  }
};

namespace {

using GivenConstants = Given<"Poseidon2Constants | None">;
using GivenElements = Given<"_ArrayLike">;

/// Lists of integers, arrays and tensors are all reduced modulo the prime.
std::optional<Poseidon2Constants> constants_in(const Argument& argument, DType dtype) {
  if (argument.is_none() || !is_field(dtype)) return std::nullopt;
  const Record& record = Result<Poseidon2Constants>::record();
  const std::vector<Value>& members = entries_of(argument, record);
  const auto rows_of = [&](std::size_t member, int rank) {
    const ArgumentName name{argument.name.function, record.fields[member]};
    const Tensor given = to_tensor(members[member], name, {.dtype = part_dtype(dtype), .device = Device("cpu")});
    if (given.ndim() != rank && given.size() > 0)
      fail<TypeError>("{} must have {} of integers, not the shape {}", name.text(), rank == 1 ? "one row" : "rows",
                      to_string(given.shape()));
    const std::vector<std::uint64_t> all = astype(given, uint64).to_vector<std::uint64_t>();
    const std::int64_t length = given.shape().back();
    std::vector<std::vector<std::uint64_t>> rows(rank == 1 ? 1 : given.shape()[0]);
    for (std::int64_t row = 0; row < std::ssize(rows); ++row)
      rows[row].assign(all.begin() + row * length, all.begin() + (row + 1) * length);
    return rows;
  };
  return Poseidon2Constants{rows_of(0, 2), rows_of(1, 1)[0], rows_of(2, 1)[0], rows_of(3, 2),
                            to_integer(members[4], {argument.name.function, "degree"})};
}

Poseidon2Constants python_poseidon2_constants(DTypeOf type, std::int64_t width) {
  return poseidon2_constants(type.dtype, width);
}

Tensor python_poseidon2(const Tensor& state, const GivenConstants& constants) {
  return poseidon2(state, {constants_in(constants, state.dtype())});
}

MerkleTree python_merkle_tree(const Tensor& rows, const GivenConstants& compression, const GivenConstants& sponge) {
  return merkle_tree(rows, {constants_in(compression, rows.dtype()), constants_in(sponge, rows.dtype())});
}

/// An index is no element of the field, so a large one is not reduced. It stays out of range.
Operand index_in(const Argument& index) {
  const auto* number = index.value.get<Number>();
  if (is_weak(index.value))
    return number != nullptr && fits_scalar(*number) ? to_scalar(*number) : Scalar(~std::uint64_t{0});
  const Tensor given =
      to_tensor(index.value, index.name, {.device = device_of(index.value) ? std::nullopt : index.call.device()});
  return given.size() == 0 && !is_field(given.dtype()) ? astype(given, int64) : given;
}

MerkleOpening python_merkle_open(const Given<"MerkleTree">& tree, const GivenElements& index) {
  const std::vector<Value>& members = entries_of(tree, Result<MerkleTree>::record());
  const auto member = [&](std::size_t position) { return tree.item(members[position]).tensor(); };
  return MerkleTree{member(0), member(1), member(2), {}}.open(index_in(index));
}

/// A proof often arrives as integers.
Tensor python_merkle_verify(const GivenElements& root, const Shape& shape, DType dtype, const GivenElements& index,
                            const GivenElements& row, const GivenElements& path, const GivenConstants& compression,
                            const GivenConstants& sponge) {
  if (!is_field(dtype)) fail<TypeError>("merkle_verify: needs a field, not {}", dtype_name(dtype));
  const auto elements = [](const Argument& given, DType field) {
    if (is_field(dtype_in(given.value).value_or(bool_))) return given.tensor();
    return to_tensor(given.value, given.name, {.dtype = field, .device = given.call.device()});
  };
  const Tensor top = elements(root, part_dtype(dtype));
  Tensor digests = elements(path, part_dtype(dtype));
  // An empty list does not show the length of a digest.
  if (digests.ndim() > 0 && digests.shape().back() == 0) {
    Shape whole = digests.shape();
    whole.push_back(top.size());
    digests = reshape(digests, whole);
  }
  return merkle_verify(top, shape, dtype, index_in(index), elements(row, dtype), digests,
                       {constants_in(compression, dtype), constants_in(sponge, dtype)});
}

}  // namespace

Entries hashing_entries() {
  return {
      row("poseidon2", python_poseidon2, "state, /, *, constants=None",
          "The Poseidon2 permutation of each state along the last axis."),
      row("poseidon2_constants", python_poseidon2_constants, "type, width, /",
          "The external and internal round constants, diagonal, matrix and degree of Plonky3's default instance."),
      row("merkle_tree", python_merkle_tree, "rows, /, *, compression=None, sponge=None",
          "The Merkle tree of the rows along the first axis, with its root. In Python it has the methods open and "
          "verify."),
      row("merkle_open", python_merkle_open, "tree, index, /",
          "The row at each index, and the path of digests from it to the root."),
      row("merkle_verify", python_merkle_verify,
          "root, shape, dtype, index, row, path, /, *, compression=None, sponge=None",
          "For each index, whether its row and path lead to the root of a tree over rows of that shape and dtype."),
  };
}

}  // namespace tenure::functions
