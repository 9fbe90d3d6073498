#include "report/reader.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "report/fields.hpp"
#include "report/user_text.hpp"

namespace wattlap {
namespace {

using nlohmann::json;

constexpr std::size_t kLargestReport = 64 * kMebibyte;
/// Far beyond any real figure, and small enough that no sum or square of such figures overflows.
constexpr double kLargestFigure = 1e30;

/// Thrown from the field at fault. Each level that it passes adds its own name.
struct FieldError : std::runtime_error {
  explicit FieldError(const std::string& complaint, std::string_view name = "")
      : std::runtime_error(complaint), field(name) {}
  std::string field;
};

[[noreturn]] void reject(const json& value, std::string_view expected) {
  const std::string text = value.is_primitive() ? value.dump() : fmt::format("an {}", value.type_name());
  throw FieldError(fmt::format("should be {}, not {}", expected, first_characters(text, 40)));
}

template <typename T>
void read(const json& value, T& target);

template <typename T>
void read_member(const json& value, std::string_view name, T& target) {
  try {
    if (!value.is_null()) read(value, target);
  } catch (FieldError& error) {
    error.field.insert(0, std::string(first_characters(name, 40)) + (error.field.empty() ? "" : "."));
    throw;
  }
}

/// A field's name tells its unit, and so its range.
void check_range(std::string_view name, const json& value, Figure& figure) {
  if ((name.ends_with("_w") || name.ends_with("_mhz")) && figure && *figure <= 0) figure.reset();
  const bool is_share = name.ends_with("_fraction");
  if (!figure || (*figure >= 0 && (!is_share || *figure <= 1))) return;
  throw FieldError(fmt::format("should be {}, not {}", is_share ? "from 0 to 1" : "0 or more", value.dump()),
                   name);
}

template <typename Integer>
Integer read_integer(const json& value) {
  using Limits = std::numeric_limits<Integer>;
  const double number = value.is_number() ? value.get<double>() : 0.5;
  if (number != std::floor(number) || number < static_cast<double>(Limits::min()) ||
      number >= static_cast<double>(Limits::max())) {
    reject(value, "a whole number");
  }
  return value.get<Integer>();
}

template <typename Struct>
void read_struct(const json& value, Struct& target) {
  if (!value.is_object()) reject(value, "an object");
  const auto& members = value.get_ref<const json::object_t&>();
  for_each_field(target, [&]<typename Field>(std::string_view name, Field& field) {
    const auto found = members.find(name);
    if (found == members.end()) return;
    read_member(found->second, name, field);
    if constexpr (std::same_as<Field, Figure>) check_range(name, found->second, field);
  });
}

template <typename Key, typename Value>
void read_map(const json& value, std::map<Key, Value>& target) {
  if (!value.is_object()) reject(value, "an object");
  for (const auto& [name, member] : value.get_ref<const json::object_t&>()) {
    if constexpr (std::same_as<Key, int>) {
      const auto number = parse_integer<int>(name);
      if (!(number >= 0)) reject(name, "keyed by card numbers");
      read_member(member, name, target[*number]);
    } else {
      read_member(member, name, target[name]);
      if constexpr (std::same_as<Value, Figure>) {
        if (target[name] && *target[name] < 0)
          throw FieldError("should be 0 or more, not " + member.dump(), name);
      }
    }
  }
}

template <typename Element>
void read_list(const json& value, std::vector<Element>& target) {
  if (!value.is_array()) reject(value, "a list");
  for (const json& element : value) {
    if (element.is_null()) reject(element, "a list without gaps");
    const std::string index = std::to_string(target.size());
    read_member(element, index, target.emplace_back());
  }
}

Interval read_bounds(const json& value) {
  std::vector<double> ends;
  read_list(value, ends);
  if (ends.size() != 2 || ends[0] > ends[1]) reject(value, "[low, high]");
  return {ends[0], ends[1]};
}

template <typename T>
void read(const json& value, T& target) {
  if constexpr (HasFields<T>) {
    read_struct(value, target);
  } else if constexpr (requires { target.has_value(); }) {
    read(value, target.emplace());
  } else if constexpr (requires { typename T::mapped_type; }) {
    read_map(value, target);
  } else if constexpr (std::same_as<T, Interval>) {
    target = read_bounds(value);
  } else if constexpr (std::same_as<T, std::string>) {
    if (!value.is_string()) reject(value, "text");
    value.get_to(target);
  } else if constexpr (requires { &T::from_file; }) {
    std::string name;
    read(value, name);
    target = T::from_file(name);
  } else if constexpr (std::same_as<T, bool>) {
    if (!value.is_boolean()) reject(value, "true or false");
    value.get_to(target);
  } else if constexpr (std::same_as<T, double>) {
    if (!value.is_number()) reject(value, "a number");
    if (std::abs(value.get_to(target)) > kLargestFigure) reject(value, "below 1e30");
  } else if constexpr (std::integral<T>) {
    target = read_integer<T>(value);
  } else {
    read_list(value, target);
  }
}

/// Hyperloom writes no totals and no limiter.
void fill_in_what_is_left_out(const json& document, Report& report) {
  const std::vector<int> serving = report.serving_gpus.value_or(std::vector<int>());
  const auto count = static_cast<double>(serving.size());
  Figure sum = serving.empty() || !report.unread_gpus.empty() ? Figure() : 0.0;
  const bool could_sum = sum.has_value();
  for (const int gpu : serving) {
    const auto card = report.per_gpu.find(gpu);
    sum = sum && card != report.per_gpu.end() && card->second.avg_power_w
              ? Figure(*sum + *card->second.avg_power_w)
              : Figure();
  }
  if (!document.contains("avg_power_w") && sum) report.avg_power_w = round_to(*sum / count, 2);
  if (!document.contains("total_power_w") && report.avg_power_w && could_sum) {
    report.total_power_w = round_to(report.per_gpu.empty() ? Figure(*report.avg_power_w * count) : sum, 2);
  }
  if (document.contains("windows_total")) return;
  for (auto& [gpu, card] : report.per_gpu) {
    if (card.limiter || !card.power_throttle_fraction) continue;
    if (*card.power_throttle_fraction >= kDefaultThrottleThreshold) {
      card.limiter = "power";
    } else if (card.sclk_max_mhz && card.sclk_mean_mhz >= kClockBoundFraction * *card.sclk_max_mhz) {
      card.limiter = "clock";
    }
  }
}

/// Release 0.1 gave the count only in its warnings: "the client says that 12 requests failed".
void count_failed_requests(Report& report) {
  for (const Warning& warning : report.warnings) {
    if (warning.code != Warn::failed_requests) continue;
    const std::vector<std::string_view> words = split(warning.message, ' ');
    if (const auto count = words.size() > 3 ? parse_number(words[words.size() - 3]) : std::nullopt)
      report.failed_requests = report.failed_requests.value_or(0) + *count;
  }
}

void sort_without_repeats(std::vector<int>& cards) {
  std::sort(cards.begin(), cards.end());
  cards.erase(std::unique(cards.begin(), cards.end()), cards.end());
}

}  // namespace

Result<Report> parse_report(std::string_view text) {
  json document;
  if (const auto parsed = parse_json(text, document); !parsed) return failure_of(parsed);
  if (const auto version = document.find("schema_version");
      version != document.end() && version->is_number() && *version != kSchemaVersion) {
    return fail(*version > kSchemaVersion ? std::errc::not_supported : std::errc{},
                "schema_version is {}, and this wattlap reads only {}{}", version->dump(), kSchemaVersion,
                *version > kSchemaVersion ? "; upgrade it" : "");
  }
  const auto has = [&](const char* name) { return document.contains(name); };
  if (!has("per_gpu") && !has("serving_gpus") && !has("avg_power_w") && !has("max_power_w")) {
    return fail("it is not a gpu_power.json: it has none of per_gpu, serving_gpus and avg_power_w");
  }
  Report report;
  try {
    read(document, report);
  } catch (const FieldError& error) {
    return fail("{} {}", error.field, error.what());
  }
  if (report.serving_gpus) sort_without_repeats(*report.serving_gpus);
  sort_without_repeats(report.unread_gpus);
  fill_in_what_is_left_out(document, report);
  if (!has("failed_requests")) count_failed_requests(report);
  clean_user_text(report);
  return report;
}

Result<Report> read_report(const std::string& path) {
  auto report = read_text_file(path, kLargestReport).and_then([](const std::string& text) {
    return parse_report(text);
  });
  if (!report) return fail("{}: {}", path, report.error().message);
  return report;
}

}  // namespace wattlap
