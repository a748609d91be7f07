#pragma once

#include <algorithm>
#include <utility>

#include "frontend/functions/arguments.hpp"

// For each C++ type that a function may take: how an argument becomes one, and what Python's type stubs call it.

namespace tenure::functions {

/// A specialisation has `static T read(const Argument&)` and `static std::string annotation()`.
template <class T>
struct Parameter;

template <std::size_t Size>
struct Text {
  constexpr Text(const char (&text)[Size]) { std::copy_n(text, Size, characters); }
  char characters[Size]{};
};

/// An argument as it was given, for a function that takes several kinds of value in one place.
template <Text Annotation>
struct Given : Argument {};

template <Text Annotation>
struct Annotated {
  static std::string annotation() { return Annotation.characters; }
};

template <Text Annotation>
struct Parameter<Given<Annotation>> : Annotated<Annotation> {
  static Given<Annotation> read(const Argument& argument) { return {argument}; }
};

template <>
struct Parameter<Tensor> : Annotated<"_ArrayLike"> {
  static Tensor read(const Argument& argument) { return argument.tensor(); }
};

template <>
struct Parameter<Handle> : Annotated<"_ArrayLike"> {
  static Handle read(const Argument& argument) { return argument.handle(); }
};

template <>
struct Parameter<Operand> : Annotated<"_ArrayLike"> {
  static Operand read(const Argument& argument) { return argument.operand(); }
};

template <>
struct Parameter<Index> : Annotated<"_ArrayLike"> {
  static Index read(const Argument& argument) { return argument.index(); }
};

template <>
struct Parameter<std::vector<Tensor>> : Annotated<"Tensor | Sequence[_ArrayLike]"> {
  static std::vector<Tensor> read(const Argument& argument) { return argument.tensors(); }
};

template <>
struct Parameter<std::vector<Operand>> : Annotated<"Sequence[_ArrayLike]"> {
  static std::vector<Operand> read(const Argument& argument) { return argument.operands(); }
};

/// A tensor that the function writes to. A copy of another library's array would not do.
struct Written : Handle {};

template <>
struct Parameter<Written> : Annotated<"Tensor"> {
  static Written read(const Argument& argument) {
    if (!argument.value.is<Handle>()) reject(argument.value, argument.name, "a tensor");
    return {argument.handle()};
  }
};

template <>
struct Parameter<Scalar> : Annotated<"complex"> {
  static Scalar read(const Argument& argument) { return argument.scalar(); }
};

template <>
struct Parameter<double> : Annotated<"float"> {
  static double read(const Argument& argument) { return real_value(argument.number()); }
};

template <>
struct Parameter<std::int64_t> : Annotated<"SupportsIndex"> {
  static std::int64_t read(const Argument& argument) { return to_integer(argument.value, argument.name); }
};

template <>
struct Parameter<Integer> : Annotated<"SupportsIndex"> {
  static Integer read(const Argument& argument) { return to_wide_integer(argument.value, argument.name); }
};

template <>
struct Parameter<std::uint64_t> : Annotated<"SupportsIndex"> {
  static std::uint64_t read(const Argument& argument) { return to_unsigned(argument.value, argument.name); }
};

template <>
struct Parameter<bool> : Annotated<"_Bool"> {
  static bool read(const Argument& argument) { return argument.flag(); }
};

template <>
struct Parameter<std::string> : Annotated<"str"> {
  static std::string read(const Argument& argument) { return argument.text(); }
};

template <>
struct Parameter<Shape> : Annotated<"_Axes"> {
  static Shape read(const Argument& argument) { return to_integers(argument.value, argument.name); }
};

template <>
struct Parameter<Axes> : Annotated<"_Axes | None"> {
  static Axes read(const Argument& argument) {
    return argument.is_none() ? Axes() : Axes(to_integers(argument.value, argument.name));
  }
};

template <>
struct Parameter<DType> : Annotated<"_DTypeLike"> {
  static DType read(const Argument& argument) { return to_dtype(argument.value, argument.name); }
};

template <>
struct Parameter<Device> : Annotated<"_DeviceLike"> {
  static Device read(const Argument& argument) { return Device(argument.text()); }
};

template <class T>
struct Parameter<std::optional<T>> {
  static std::optional<T> read(const Argument& argument) {
    if (argument.is_none()) return std::nullopt;
    return Parameter<T>::read(argument);
  }
  static std::string annotation() { return Parameter<T>::annotation() + " | None"; }
};

/// Without a device, a new tensor goes where the call's other tensors are.
template <>
struct Parameter<std::optional<Device>> : Annotated<"_DeviceLike | None"> {
  static std::optional<Device> read(const Argument& argument) { return argument.call.device(); }
};

/// For each axis a pair (before, after). One pair serves all axes, and one number both sides.
template <class T>
struct Parameter<std::vector<std::pair<T, T>>> {
  static std::vector<std::pair<T, T>> read(const Argument& argument) {
    std::vector<std::pair<T, T>> pairs;
    for (const auto& [before, after] : to_pairs(argument.value, argument.name))
      pairs.push_back({Parameter<T>::read(argument.item(before)), Parameter<T>::read(argument.item(after))});
    return pairs;
  }
  static std::string annotation() {
    const std::string one = Parameter<T>::annotation();
    return one + " | Sequence[" + one + " | Sequence[" + one + "]]";
  }
};

/// A dtype, or an array that stands for its dtype.
struct DTypeOf {
  DType dtype;
};

template <>
struct Parameter<DTypeOf> : Annotated<"Tensor | _DTypeLike"> {
  static DTypeOf read(const Argument& argument) {
    const std::optional<DType> own = dtype_in(argument.value);
    return {own ? *own : to_dtype(argument.value, argument.name)};
  }
};

}  // namespace tenure::functions
