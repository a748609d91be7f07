#include "compiler/math/field.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tenure::math {
namespace {

using ir::Op;
using tracing::Value;
using tracing::Variable;

template <class Result, class Item, class Function>
std::vector<Result> mapped(const std::vector<Item>& items, const Function& function) {
  std::vector<Result> results;
  results.reserve(items.size());
  for (const Item& item : items) results.emplace_back(function(item));
  return results;
}

std::vector<Variable> declare(const FieldParts& values) {
  return mapped<Variable>(values, [](const Value& value) { return value; });
}

FieldParts read(const std::vector<Variable>& variables) {
  return mapped<Value>(variables, std::mem_fn(&Variable::get));
}

void assign(const std::vector<Variable>& variables, const FieldParts& values) {
  for (std::size_t at = 0; at < values.size(); ++at) variables[at].set(values[at]);
}

/// For each coefficient of `a * b`, the products that add up to it. Two operands with n coefficients each are treated
/// as elements of the extension of degree n, in which x^n equals the same nonresidue.
std::vector<PrimeField::Products> terms_of(const PrimeField& prime, const FieldParts& a, const FieldParts& b) {
  const std::size_t degree = std::max(a.size(), b.size());
  std::vector<PrimeField::Products> terms(degree);
  for (std::size_t j = 0; j < b.size(); ++j) {
    const Value wrapped = prime.multiply(b[j], prime.constant(prime.field().nonresidue));
    for (std::size_t i = 0; i < a.size(); ++i)
      terms[(i + j) % degree].emplace_back(a[i], i + j < degree ? b[j] : wrapped);
  }
  return terms;
}

FieldParts multiply(const PrimeField& prime, const FieldParts& a, const FieldParts& b) {
  if (a.size() == 1 && b.size() > 1) return multiply(prime, b, a);
  if (b.size() == 1) return mapped<Value>(a, [&](const Value& each) { return prime.multiply(each, b[0]); });
  return mapped<Value>(terms_of(prime, a, b),
                       [&](const PrimeField::Products& terms) { return prime.reduce(prime.accumulate({}, terms)); });
}

FieldParts power(const PrimeField& prime, const FieldParts& x, const Value& exponent) {
  FieldParts one(x.size(), prime.constant(0, x[0].lanes()));
  one[0] = prime.constant(1, x[0].lanes());
  const std::vector<Variable> result = declare(one);
  const std::vector<Variable> square = declare(x);
  const Variable rest(exponent);
  tracing::while_loop([&] { return any_lane(rest.get() != 0); },
                      [&] {
                        const FieldParts factor = read(square);
                        const Value is_odd = (rest.get() & 1) != 0;
                        const FieldParts product = multiply(prime, read(result), factor);
                        for (std::size_t at = 0; at < x.size(); ++at)
                          result[at].set(select(is_odd, product[at], result[at].get()));
                        assign(square, multiply(prime, factor, factor));
                        rest.set(rest.get() >> 1);
                      });
  return read(result);
}

FieldParts every_other(const FieldParts& x, std::size_t first) {
  FieldParts picked;
  for (std::size_t at = first; at < x.size(); at += 2) picked.push_back(x[at]);
  return picked;
}

/// The inverse of zero is zero. An element times its conjugate lies in the subfield of half the degree, so this
/// recurses.
FieldParts inverse(const PrimeField& prime, const FieldParts& x) {
  if (x.size() == 1) return power(prime, x, tracing::constant(uint64, prime.field().modulus - 2));
  FieldParts result = x;
  for (std::size_t at = 1; at < x.size(); at += 2) result[at] = prime.negate(x[at]);
  const FieldParts scale = inverse(prime, every_other(multiply(prime, x, result), 0));
  for (const std::size_t first : {0, 1}) {
    const FieldParts scaled = multiply(prime, every_other(result, first), scale);
    for (std::size_t at = 0; at < scaled.size(); ++at) result[2 * at + first] = scaled[at];
  }
  return result;
}

Value differs(const FieldParts& a, const FieldParts& b) {
  Value any = false;
  for (std::size_t at = 0; at < a.size(); ++at) any = any | (a[at] != b[at]);
  return any;
}

FieldParts converted(const PrimeField& prime, DType from, DType to, const FieldParts& x) {
  if (is_field(to)) return is_field(from) ? x : FieldParts{prime.from_integer(x[0])};
  return {to == bool_ ? differs(x, FieldParts(x.size(), 0)) : convert(prime.to_integer(x[0]), to)};
}

/// The coefficients of an op's result. Trailing coefficients that are zero may be left out.
FieldParts leading_coefficients(const PrimeField& prime, Op op, DType from, DType to, FieldParts a, FieldParts b) {
  switch (op) {
    case Op::Convert:
    case Op::Cast: return converted(prime, from, to, a);
    case Op::Add:
    case Op::Sub:
      for (std::size_t at = 0; at < a.size(); ++at)
        a[at] = op == Op::Add ? prime.add(a[at], b[at]) : prime.subtract(a[at], b[at]);
      return a;
    case Op::Neg: return mapped<Value>(a, [&](const Value& each) { return prime.negate(each); });
    case Op::Mul: return multiply(prime, a, b);
    case Op::Div: return multiply(prime, a, inverse(prime, b));
    case Op::FieldInverse: return inverse(prime, a);
    case Op::FieldPow: return power(prime, b, a[0]);
    case Op::Equal: return {~differs(a, b)};
    case Op::NotEqual: return {differs(a, b)};
    case Op::ConstantTerm: return {a[0]};
    case Op::DropTerm: return {a.begin() + 1, a.end()};
    case Op::PushTerm: a.insert(a.end(), b.begin(), b.end() - 1); return a;
    default: broken(formatted("{} is not defined for fields", ir::op_name(op)));
  }
}

FieldParts words_of(const Value& x) {
  return mapped<Value>(coefficients_of(x),
                       [](const Value& each) { return bitcast(each, storage_dtype(each.dtype())); });
}

}  // namespace

FieldParts field_operation(Op op, DType from, ir::Type to, const FieldParts& a, const FieldParts& b) {
  const PrimeField prime(is_field(from) ? from : to.dtype);
  FieldParts result = leading_coefficients(prime, op, from, to.dtype, a, b);
  result.resize(static_cast<std::size_t>(part_count(to.dtype)), prime.constant(0, to.lanes));
  return result;
}

std::vector<Value> coefficients_of(const Value& x) {
  if (!is_extension(x.dtype())) return {x};
  std::vector<Value> coefficients;
  for (Value rest = x; std::ssize(coefficients) < part_count(x.dtype()); rest = tracing::apply(Op::DropTerm, {rest}))
    coefficients.push_back(tracing::emit(Op::ConstantTerm, {part_dtype(x.dtype()), x.lanes()}, {rest}));
  return coefficients;
}

Value from_coefficients(const std::vector<Value>& coefficients, DType dtype) {
  Value x = convert(coefficients.back(), dtype);
  for (std::size_t at = coefficients.size() - 1; at-- > 0;) x = tracing::apply(Op::PushTerm, {coefficients[at], x});
  return x;
}

ProductSum::ProductSum(ir::Type type) : type_(type), prime_(type.dtype) {
  while (std::ssize(sums_) < part_count(type.dtype)) sums_.push_back(declare(prime_.zero_sum(type.lanes)));
}

void ProductSum::add(const PrimeField::Products& products) const {
  std::vector<PrimeField::Products> all(sums_.size());
  for (auto [a, b] : products) {
    // Put the operand with fewer lanes second, since some of the second factor's coefficients are first multiplied by
    // the nonresidue.
    if (a.lanes() < b.lanes()) std::swap(a, b);
    const FieldParts left = words_of(a);
    const std::vector<PrimeField::Products> terms = terms_of(prime_, left, words_of(b));
    for (std::size_t at = 0; at < terms.size(); ++at) {
      for (const auto& [first, second] : terms[at]) {
        if (type_.lanes > 1) all[at].emplace_back(first, second);
        for (int lane = 0; type_.lanes == 1 && lane < a.lanes(); ++lane)
          all[at].emplace_back(extract(first, lane), extract(second, lane));
      }
    }
  }
  for (std::size_t at = 0; at < all.size(); ++at) assign(sums_[at], prime_.accumulate(read(sums_[at]), all[at]));
}

Value ProductSum::get() const {
  const auto reduced = [&](const std::vector<Variable>& sum) {
    return bitcast(prime_.reduce(read(sum)), prime_.field().base);
  };
  return from_coefficients(mapped<Value>(sums_, reduced), type_.dtype);
}

}  // namespace tenure::math
