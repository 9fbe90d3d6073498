// Writes the report's structs, and optionals, maps and lists of them.
#pragma once

#include "base/json_writer.hpp"
#include "report/fields.hpp"

namespace wattlap {

inline void write_json(JsonWriter& json, const Interval& interval) {
  json.value(std::vector{interval.low, interval.high});
}

template <typename Enum>
void write_json(JsonWriter& json, const Code<Enum>& code) {
  json.value(code.name());
}

template <typename T>
void write_json(JsonWriter& json, const T& value) {
  if constexpr (HasFields<T>) {
    constexpr bool kIsBrief = std::same_as<T, StatReport> || std::same_as<T, TicksReport> ||
                              std::same_as<T, CheckReport> || std::same_as<T, WindowActivityReport> ||
                              std::same_as<T, CpuProcessReport>;
    const auto object = kIsBrief ? json.one_line_object() : json.object();
    for_each_field(value,
                   [&](std::string_view name, const auto& field) { write_json(json.key(name), field); });
  } else if constexpr (requires { value.has_value(); }) {
    value ? write_json(json, *value) : json.null();
  } else if constexpr (requires { typename T::mapped_type; }) {
    const auto object = json.object();
    for (const auto& [key, member] : value) write_json(json.key(key), member);
  } else if constexpr (requires { requires HasFields<typename T::value_type>; }) {
    const auto array = json.array();
    for (const auto& element : value) write_json(json, element);
  } else {
    json.value(value);
  }
}

}  // namespace wattlap
