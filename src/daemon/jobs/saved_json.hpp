// Turns whatever has WATTLAP_SAVED into JSON and back. For source files alone: it brings in the JSON library.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "round/tally.hpp"

namespace wattlap::saved {

using nlohmann::json;

template <typename T>
concept HasMembers = requires(T value) {
  value.visit_saved([](auto&&...) {});
};

/// From the macro's list, without the underscore of a private member.
inline std::vector<std::string> keys_in(std::string_view list) {
  std::vector<std::string> keys;
  for (const std::string_view word : split(list, ',')) {
    if (keys.emplace_back(trim(word)).ends_with('_')) keys.back().pop_back();
  }
  return keys;
}

/// Calls `each` with the key and the value of every member.
template <typename T, typename Each>
void for_each_member(T& value, Each each) {
  if constexpr (std::same_as<T, PlainStats>) {
    for (std::size_t index = 0; index < value.size(); ++index)
      each(std::string(kPlainStats[index].name), value[index]);
  } else {
    value.visit_saved([&](const char* list, auto&... members) {
      static const std::vector<std::string> keys = keys_in(list);
      auto key = keys.begin();
      (each(*key++, members), ...);
    });
  }
}

/// Nothing is changed, though the members are reached as for loading.
template <typename T>
json encode(const T& value) {
  json document;
  if constexpr (HasMembers<T> || std::same_as<T, PlainStats>) {
    document = json::object();
    for_each_member(const_cast<T&>(value), [&](const std::string& key, const auto& member) {
      document.emplace(key, encode(member));
    });
  } else if constexpr (requires { value.has_value(); }) {
    if (value) document = encode(*value);
  } else if constexpr (requires { value.second; }) {
    document = json::array({encode(value.first), encode(value.second)});
  } else if constexpr (std::same_as<T, Instant>) {
    document = encode(value.time_since_epoch());
  } else if constexpr (std::same_as<T, Duration>) {
    document = std::chrono::nanoseconds(value).count();
  } else if constexpr (std::same_as<T, Phase>) {
    document = name_of(value);
  } else if constexpr (std::same_as<T, WarningCode>) {
    document = value.name();
  } else if constexpr (requires { value.to_ullong(); }) {
    document = value.to_ullong();
  } else if constexpr (std::same_as<T, double>) {
    document = std::isfinite(value) ? json(value) : json(std::to_string(value));
  } else if constexpr (std::is_scalar_v<T> || std::same_as<T, std::string>) {
    document = value;
  } else {
    document = json::array();
    for (const auto& element : value) document.push_back(encode(element));
  }
  return document;
}

template <typename T>
void decode(const json& document, T& value);

template <typename T>
void decode_elements(const json& document, T& value) {
  const auto& elements = document.get_ref<const json::array_t&>();
  if constexpr (requires { value.clear(); }) value.clear();
  for (std::size_t index = 0; index < elements.size(); ++index) {
    if constexpr (requires { typename T::mapped_type; }) {
      typename T::key_type key{};
      decode(elements[index].at(0), key);
      decode(elements[index].at(1), value[key]);
    } else if constexpr (requires { value.clear(); }) {
      typename T::value_type element{};
      decode(elements[index], element);
      value.insert(value.end(), std::move(element));
    } else {
      decode(elements[index], value.at(index));
    }
  }
}

/// A time that is further off than a century could overflow a sum. The latest of all stands for "never".
inline Duration duration_in(const json& document) {
  constexpr Duration kCentury = std::chrono::hours(24 * 36525);
  const Duration duration = std::chrono::nanoseconds(document.get<std::int64_t>());
  if (duration < -kCentury || (duration > kCentury && duration != Duration::max()))
    throw std::out_of_range("a time is out of range");
  return duration;
}

/// Throws on a document of the wrong shape.
template <typename T>
void decode(const json& document, T& value) {
  if constexpr (HasMembers<T> || std::same_as<T, PlainStats>) {
    const auto& members = document.get_ref<const json::object_t&>();
    for_each_member(value, [&](const std::string& key, auto& member) {
      if (const auto found = members.find(key); found != members.end()) decode(found->second, member);
    });
  } else if constexpr (requires { value.has_value(); }) {
    value.reset();
    if (!document.is_null()) decode(document, *(value = typename T::value_type{}));
  } else if constexpr (std::same_as<T, Instant> || std::same_as<T, Duration>) {
    value = T(duration_in(document));
  } else if constexpr (std::same_as<T, Phase>) {
    value = parse_phase(document.get<std::string>()).value();
  } else if constexpr (std::same_as<T, WarningCode>) {
    value = WarningCode::from_file(document.get<std::string>());
  } else if constexpr (requires { value.to_ullong(); }) {
    value = document.get<std::uint64_t>();
  } else if constexpr (std::same_as<T, double>) {
    value = document.is_string() ? std::stod(document.get<std::string>()) : document.get<double>();
  } else if constexpr (std::is_scalar_v<T> || std::same_as<T, std::string>) {
    document.get_to(value);
  } else {
    decode_elements(document, value);
  }
}

}  // namespace wattlap::saved
