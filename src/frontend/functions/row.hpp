#pragma once

#include <tuple>
#include <type_traits>

#include "base/error.hpp"
#include "frontend/functions/entry.hpp"
#include "frontend/functions/results.hpp"

// Makes a row of the function table from a C++ function and its Python signature:
//
//   Tensor topk(const Tensor& x, std::int64_t k, const TopkOptions& options);  // The options are `axis` and `largest`.
//   row("topk", topk, "x, k, axis=-1, *, largest=True", "The k largest ...")
//
// Python's parameters are matched to those of C++ in order, and the members of an options struct count as parameters.
// Each C++ type decides its conversion (parameters.hpp, results.hpp). If the counts differ, or a type has no
// conversion, the row does not compile. Where Python's form differs from that of C++, the row takes a small typed
// function that calls the library's.

namespace tenure::functions {
namespace deduction {

struct Anything {
  template <class T>
  operator T() const;
};

/// The members of an aggregate are as many as the initialisers that it takes.
template <class Options, class... Initialisers>
constexpr std::size_t count_members() {
  if constexpr (requires { Options{Initialisers{}..., Anything{}}; }) {
    return count_members<Options, Initialisers..., Anything>();
  } else {
    return sizeof...(Initialisers);
  }
}

/// References to the `count` members of an aggregate, in order.
template <std::size_t count, class Options>
auto tied_members(Options& options) {
  static_assert(count >= 1 && count <= 7, "add a case for an options struct of this size");
  if constexpr (count == 1) {
    auto& [a] = options;
    return std::tie(a);
  } else if constexpr (count == 2) {
    auto& [a, b] = options;
    return std::tie(a, b);
  } else if constexpr (count == 3) {
    auto& [a, b, c] = options;
    return std::tie(a, b, c);
  } else if constexpr (count == 4) {
    auto& [a, b, c, d] = options;
    return std::tie(a, b, c, d);
  } else if constexpr (count == 5) {
    auto& [a, b, c, d, e] = options;
    return std::tie(a, b, c, d, e);
  } else if constexpr (count == 6) {
    auto& [a, b, c, d, e, f] = options;
    return std::tie(a, b, c, d, e, f);
  } else {
    auto& [a, b, c, d, e, f, g] = options;
    return std::tie(a, b, c, d, e, f, g);
  }
}

template <class Options>
auto members_of(Options& options) {
  return tied_members<count_members<Options>()>(options);
}

template <class T>
concept HasConversion = requires {
  Parameter<T>::annotation();
};

/// One C++ parameter. This is the case of an options struct, which takes several of Python's.
template <class Options>
struct Reader {
  static_assert(std::is_aggregate_v<Options>, "parameters.hpp has no conversion to this type");
  static constexpr std::size_t count = count_members<Options>();

  static Options read(const Arguments& arguments, std::size_t& position) {
    Options options;
    std::apply([&](auto&... members) { (read_member(arguments, position++, members), ...); }, members_of(options));
    return options;
  }

  /// Where Python's default is None, None leaves the member's own default.
  template <class T>
  static void read_member(const Arguments& arguments, std::size_t position, T& member) {
    const bool keeps_default = arguments[position].is_none() && !std::is_same_v<T, std::optional<Device>> &&
                               arguments.signature().parameters()[position].is_none_by_default();
    if (!keeps_default) member = Parameter<T>::read(arguments[position]);
  }

  /// A default stands both in the struct and in the signature. If the two differ, the row may have its order wrong.
  static void check_defaults(const Arguments& defaults, std::size_t& position) {
    const auto check = [&]<class T>(const T& member) {
      const Argument argument = defaults[position++];
      if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
        if (!argument.is_none() && Parameter<T>::read(argument) != member)
          fail<InternalError>("{} has another default in C++", argument.name.text());
      }
    };
    Options options;
    std::apply([&](const auto&... members) { (check(members), ...); }, members_of(options));
  }

  static void annotate(std::vector<std::string>& annotations) {
    Options options;
    std::apply([&]<class... T>(T&...) { (annotations.push_back(Parameter<T>::annotation()), ...); },
               members_of(options));
  }
};

template <HasConversion T>
struct Reader<T> {
  static constexpr std::size_t count = 1;
  static T read(const Arguments& arguments, std::size_t& position) { return Parameter<T>::read(arguments[position++]); }
  static void check_defaults(const Arguments& /*defaults*/, std::size_t& position) { ++position; }
  static void annotate(std::vector<std::string>& annotations) { annotations.push_back(Parameter<T>::annotation()); }
};

template <class T>
using ReaderFor = Reader<std::remove_cvref_t<T>>;

/// The text of a signature, which is checked while compiling.
template <std::size_t Count>
struct CountedSignature {
  consteval CountedSignature(const char* text) : text(text) {
    if (Signature::count_parameters(text) != Count)
      throw "the signature needs one parameter for each of the C++ function's";
  }
  const char* text;
};

template <class... Parameters>
using SignatureFor = CountedSignature<(ReaderFor<Parameters>::count + ... + 0)>;

/// Only the generator of the stubs asks for these, so this is also where a row is checked.
template <class Returned, class... Parameters>
Annotations annotations_of(const Arguments& defaults) {
  std::size_t position = 0;
  (ReaderFor<Parameters>::check_defaults(defaults, position), ...);
  Annotations annotations{{}, Result<Returned>::annotation};
  (ReaderFor<Parameters>::annotate(annotations.parameters), ...);
  return annotations;
}

/// A row for any callable with these parameters, whose result converts to `Returned`.
template <class Returned, class... Parameters, class Callable>
Entry make_row(std::string_view names, Callable function, const char* signature, std::string_view description) {
  const auto apply = [function](const Arguments& arguments) {
    std::size_t position = 0;
    // The braces convert the arguments from left to right.
    const std::tuple<std::remove_cvref_t<Parameters>...> converted{ReaderFor<Parameters>::read(arguments, position)...};
    return Result<Returned>::write(Returned{std::apply(function, converted)});
  };
  Entry entry{names, Signature(signature), apply, annotations_of<Returned, Parameters...>, description};
  if constexpr (requires { Result<Returned>::record(); }) entry.record = &Result<Returned>::record();
  return entry;
}

}  // namespace deduction

/// `names` are the function's, then NumPy's other spellings, split by `|`. See `Signature` for the notation.
template <class Returned, class... Parameters>
Entry row(std::string_view names, Returned (*function)(Parameters...), deduction::SignatureFor<Parameters...> signature,
          std::string_view description) {
  return deduction::make_row<Returned, Parameters...>(names, function, signature.text, description);
}

/// For a function whose result NumPy keeps as an array at rank 0, as it does that of `zeros(())`.
template <class... Parameters>
Entry array_row(std::string_view names, Tensor (*function)(Parameters...),
                deduction::SignatureFor<Parameters...> signature, std::string_view description) {
  return deduction::make_row<AsArray, Parameters...>(names, function, signature.text, description);
}

/// An alias of `x` where `rearrange` gives a view, else a new handle.
inline Handle rearranged(const Handle& x, const Handle::Function& rearrange) {
  const std::optional<Handle> view = x.view(rearrange);
  return view ? *view : Handle(rearrange(x.value()));
}

/// For a function that gives a view of its first argument. Writes to the result then reach that argument.
template <class... Rest>
Entry view_row(std::string_view names, Tensor (*function)(const Tensor&, Rest...),
               deduction::SignatureFor<Handle, Rest...> signature, std::string_view description) {
  const auto alias = [function](const Handle& x, Rest... rest) {
    return rearranged(x, [&](const Tensor& base) { return function(base, rest...); });
  };
  return deduction::make_row<Handle, Handle, Rest...>(names, alias, signature.text, description);
}

/// For a function that gives its first argument a new value. Python's writes to that argument, and gives None.
template <class... Rest>
Entry in_place_row(std::string_view names, void (*function)(Tensor&, Rest...),
                   deduction::SignatureFor<Written, Rest...> signature, std::string_view description) {
  const auto write = [function](const Written& x, Rest... rest) {
    x.update([&](const Tensor& before) {
      Tensor value = before;
      function(value, rest...);
      return value;
    });
    return None{};
  };
  Entry entry = deduction::make_row<None, Written, Rest...>(names, write, signature.text, description);
  entry.writes = true;
  return entry;
}

/// For a function that Python has only as a method of tensors.
inline Entry method_only(Entry entry) {
  entry.is_method_only = true;
  return entry;
}

/// Makes a new result take the order of its arguments' axes, as NumPy's `order="K"` does.
Entry keeping_order(Entry entry);

}  // namespace tenure::functions
