#pragma once

// From the API's values to Python's. Structs become the classes of warren/records.py, and options
// the keywords that would set them.

#include <cmath>
#include <ranges>

#include "bindings/fields.hpp"
#include "choices.hpp"
#include "headers.hpp"

namespace warren::python {

template <class T>
py::object result_of(const T& value);

template <class Struct>
py::dict keywords_of(const Struct& value) {
  py::dict keywords;
  bindings::for_each_field<Struct>([&](const char* name, auto of) {
    if (py::object field = result_of(of(value)); !field.is_none()) {
      keywords[name] = std::move(field);
    }
  });
  return keywords;
}

constexpr const char* class_of(const QueueStats& /*any*/) { return "QueueStats"; }
constexpr const char* class_of(const QueueInfo& /*any*/) { return "QueueInfo"; }
constexpr const char* class_of(const ExchangeInfo& /*any*/) { return "ExchangeInfo"; }
constexpr const char* class_of(const Binding& /*any*/) { return "Binding"; }
constexpr const char* class_of(const BrokerStatus& /*any*/) { return "BrokerStatus"; }

template <class T>
py::object result_of(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return py::cast(value);
  } else if constexpr (std::is_enum_v<T>) {
    return py::list(package("choices", class_of(value)))[static_cast<std::size_t>(value)];
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return str_of(value);
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    return py::module_::import("pathlib").attr("Path")(
        checked(PyUnicode_DecodeFSDefault(value.c_str())));
  } else if constexpr (std::same_as<T, Timeout>) {
    return py::float_(value == forever ? INFINITY
                                       : std::chrono::duration<double>(value.value_or({})).count());
  } else if constexpr (std::same_as<T, Table>) {
    return dict_of(value);
  } else if constexpr (std::ranges::range<T>) {
    py::list items;
    for (const auto& item : value) {
      items.append(result_of(item));
    }
    return items;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? result_of(*value) : py::none();
  } else if constexpr (std::same_as<T, DeadLetter>) {
    return invoke("records", "DeadLetter", str_of(value.name), value.is_exchange,
                  result_of(value.key), value.may_drop);
  } else if constexpr (std::same_as<T, QueueOptions> || std::same_as<T, ExchangeOptions>) {
    return keywords_of(value);
  } else if constexpr (std::same_as<T, Message>) {
    return invoke(package("records", "Message"), py::make_tuple(py::bytes(value.body)),
                  keywords_of(value));
  } else {
    return invoke(package("records", class_of(value)), py::tuple(), keywords_of(value));
  }
}

}  // namespace warren::python
