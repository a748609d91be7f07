#pragma once

#include "frontend/functions/results.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/searching.hpp"
#include "tenure/sorting.hpp"

// The results that become named tuples. Python has a class of each name in python/tenure/_records.py.

namespace tenure::functions {

template <class... Members>
Value named_tuple(const Record& record, const Members&... members) {
  const auto write = []<class T>(const T& member) -> Value {
    if constexpr (std::is_arithmetic_v<T>) {
      return {Number(std::conditional_t<std::is_integral_v<T>, Integer, double>{member})};
    } else {
      return Result<T>::write(member);
    }
  };
  return {Sequence(Sequence::Kind::Tuple, {write(members)...}, &record)};
}

template <>
struct Result<FloatInfo> {
  static constexpr std::string_view annotation = "FloatInfo";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"bits", "eps", "max", "min", "smallest_normal", "dtype"}};
    return type;
  }
  static Value write(const FloatInfo& result) {
    return named_tuple(record(), result.bits, result.eps, result.max, result.min, result.smallest_normal, result.dtype);
  }
};

template <>
struct Result<IntegerInfo> {
  static constexpr std::string_view annotation = "IntegerInfo";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"bits", "max", "min", "dtype"}};
    return type;
  }
  static Value write(const IntegerInfo& result) {
    return named_tuple(record(), result.bits, result.max, result.min, result.dtype);
  }
};

template <>
struct Result<FieldInfo> {
  static constexpr std::string_view annotation = "FieldInfo";
  static const Record& record() {
    static const Record& type =
        *new Record{annotation, {"modulus", "generator", "two_adicity", "degree", "nonresidue", "base", "extension"}};
    return type;
  }
  static Value write(const FieldInfo& result) {
    return named_tuple(record(), result.modulus, result.generator, result.two_adicity, result.degree, result.nonresidue,
                       result.base, result.extension);
  }
};

template <>
struct Result<TopkResult> {
  static constexpr std::string_view annotation = "TopkResult";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"values", "indices"}};
    return type;
  }
  static Value write(const TopkResult& result) { return named_tuple(record(), result.values, result.indices); }
};

template <>
struct Result<UniqueResult> {
  static constexpr std::string_view annotation = "UniqueAllResult";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"values", "indices", "inverse_indices", "counts"}};
    return type;
  }
  static Value write(const UniqueResult& result) {
    return named_tuple(record(), result.values, result.indices, result.inverse_indices, result.counts);
  }
};

template <>
struct Result<UniqueCountsResult> {
  static constexpr std::string_view annotation = "UniqueCountsResult";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"values", "counts"}};
    return type;
  }
  static Value write(const UniqueCountsResult& result) { return named_tuple(record(), result.values, result.counts); }
};

template <>
struct Result<UniqueInverseResult> {
  static constexpr std::string_view annotation = "UniqueInverseResult";
  static const Record& record() {
    static const Record& type = *new Record{annotation, {"values", "inverse_indices"}};
    return type;
  }
  static Value write(const UniqueInverseResult& result) {
    return named_tuple(record(), result.values, result.inverse_indices);
  }
};

}  // namespace tenure::functions
