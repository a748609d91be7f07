#pragma once

#include "frontend/functions/parameters.hpp"

// For each C++ type that a function may give: how it becomes a Value, and what Python's type stubs call it.

namespace tenure::functions {

/// A specialisation has `static Value write(const T&)` and `static constexpr std::string_view annotation`.
template <class T>
struct Result;

/// A result that is a Value already.
template <Text Annotation>
struct Made {
  Value value;
};

template <Text Annotation>
struct Result<Made<Annotation>> {
  static constexpr std::string_view annotation = Annotation.characters;
  static Value write(const Made<Annotation>& result) { return result.value; }
};

/// A tensor that stays an array at rank 0, where a plain Tensor would stand for one of NumPy's scalars.
struct AsArray {
  Tensor tensor;
};

template <>
struct Result<Tensor> {
  static constexpr std::string_view annotation = "Tensor";
  static Value write(const Tensor& result) { return tensor_to_value(result); }
};

template <>
struct Result<AsArray> {
  static constexpr std::string_view annotation = "Tensor";
  static Value write(const AsArray& result) { return array_to_value(result.tensor); }
};

template <>
struct Result<Handle> {
  static constexpr std::string_view annotation = "Tensor";
  static Value write(const Handle& result) { return {result}; }
};

template <>
struct Result<std::vector<Tensor>> {
  static constexpr std::string_view annotation = "tuple[Tensor, ...]";
  static Value write(const std::vector<Tensor>& result) { return tensors_to_value(result); }
};

template <>
struct Result<std::pair<Tensor, Tensor>> {
  static constexpr std::string_view annotation = "tuple[Tensor, Tensor]";
  static Value write(const std::pair<Tensor, Tensor>& result) {
    return tensors_to_value({result.first, result.second});
  }
};

template <>
struct Result<None> {
  static constexpr std::string_view annotation = "None";
  static Value write(None /*result*/) { return {}; }
};

template <>
struct Result<std::int64_t> {
  static constexpr std::string_view annotation = "int";
  static Value write(std::int64_t result) { return integer_to_value(result); }
};

template <>
struct Result<Shape> {
  static constexpr std::string_view annotation = "tuple[int, ...]";
  static Value write(const Shape& result) { return shape_to_value(result); }
};

template <>
struct Result<DType> {
  static constexpr std::string_view annotation = "DType";
  static Value write(DType result) { return {result}; }
};

template <>
struct Result<bool> {
  static constexpr std::string_view annotation = "_Bool";
  static Value write(bool result) { return {Number(result)}; }
};

template <>
struct Result<Number> {
  static constexpr std::string_view annotation = "Any";
  static Value write(const Number& result) { return {result}; }
};

}  // namespace tenure::functions
