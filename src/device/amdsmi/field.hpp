#pragma once

#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "device/amdsmi/document.hpp"
#include "device/amdsmi/output.hpp"

// For this folder's parsers alone: it brings in the JSON library.
namespace wattlap::amdsmi {

using nlohmann::json;

/// All ones in a 16-bit field of the firmware's table means "not provided", and some versions print it.
constexpr double kSentinel16 = 65535;

/// A place in the document. Any level may be absent or "N/A", and then so is all below it.
class Field {
 public:
  explicit Field(const json* value) : value_(value) {}

  Field operator[](const char* key) const {
    if (!value_) return *this;
    const auto found = value_->find(key);
    return Field(found == value_->end() ? nullptr : &*found);
  }

  /// For a key that was renamed between versions.
  Field or_else(const Field& other) const { return value_ ? *this : other; }

  /// A bare number, {"value", "unit"}, or text such as "500 MHz". In any other unit it is unread.
  std::optional<double> in(std::string_view unit) const {
    if (const auto stated = (*this)["unit"].text(); stated && to_lower(*stated) != to_lower(unit)) {
      return std::nullopt;
    }
    const Field bare = (*this)["value"].or_else(*this);
    if (bare.value_ && bare.value_->is_number()) return bare.value_->get<double>();
    const std::string spelled = bare.text().value_or("");
    return parse_number(trim(
        std::string_view(spelled).substr(0, spelled.size() - (spelled.ends_with(unit) ? unit.size() : 0))));
  }

  std::optional<std::uint64_t> counter() const {
    const Field bare = (*this)["value"].or_else(*this);
    if (!bare.value_ || !bare.value_->is_number_unsigned()) return std::nullopt;
    const auto count = bare.value_->get<std::uint64_t>();
    const bool all_ones = count == std::numeric_limits<std::uint32_t>::max() ||
                          count == std::numeric_limits<std::uint64_t>::max();
    return all_ones ? std::nullopt : std::optional(count);
  }

  std::optional<int> index() const {
    const auto count = counter();
    if (!count || static_cast<double>(*count) >= kSentinel16) return std::nullopt;
    return static_cast<int>(*count);
  }

  std::optional<std::string> text() const {
    if (!value_ || !value_->is_string()) return std::nullopt;
    const std::string_view content = trim(value_->get_ref<const std::string&>());
    if (content.empty() || content == "N/A") return std::nullopt;
    return std::string(content);
  }

  template <typename Visit>
  void for_each_member(Visit visit) const {
    if (!value_ || !value_->is_object()) return;
    for (auto member = value_->begin(); member != value_->end(); ++member)
      visit(member.key(), Field(&*member));
  }

  /// False if this is not a list.
  template <typename Visit>
  bool for_each_item(Visit visit) const {
    if (!value_ || !value_->is_array()) return false;
    for (const json& item : *value_) visit(Field(&item));
    return true;
  }

 private:
  const json* value_;
};

inline std::optional<double> sensor(std::optional<double> value) {
  return value && *value >= 0 && *value < kSentinel16 ? value : std::nullopt;
}

/// For a quantity of which 0 means "unknown".
inline std::optional<double> positive(std::optional<double> value) {
  return value > 0.0 ? sensor(value) : std::nullopt;
}

inline std::optional<double> power_cap_in(const Field& limit) {
  return positive(limit["ppt0"]["socket_power_limit"]
                      .or_else(limit["socket_power"])
                      .or_else(limit["current_power"])
                      .in("W"));
}

template <typename Entry>
Result<Output<Entry>> parse_entries(std::string_view text, Entry (*read_entry)(int, const Field&)) {
  json entries;
  auto banner = find_gpu_entries(text, entries);
  if (!banner) return failure_of(banner);
  std::map<int, const json*> by_number;
  for (const json& entry : entries) {
    if (const auto number = Field(&entry)["gpu"].index()) by_number.emplace(*number, &entry);
  }
  if (by_number.empty()) return fail("showed no GPU with a number");
  Output<Entry> output{.banner = std::move(*banner)};
  for (const auto& [number, entry] : by_number) output.entries.push_back(read_entry(number, Field(entry)));
  return output;
}

}  // namespace wattlap::amdsmi
