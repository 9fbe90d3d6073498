// What a sweep varies, as the user types it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/operating_point.hpp"
#include "base/result.hpp"

namespace wattlap {

constexpr std::size_t kMostSettings = 1000;

/// "700,1000", "700:1400:100", or a mixture. Each figure may end in `unit`. Repeats are dropped.
Result<std::vector<double>> parse_setting_list(std::string_view text, std::string_view unit);

struct ParamAxis {
  std::string name;
  std::vector<std::string> values;

  /// "concurrency=1,8,64". An item that is three numbers, as in "8:64:8", is a range.
  static Result<ParamAxis> parse(const std::string& text);

  /// "WATTLAP_PARAM_CONCURRENCY".
  std::string variable() const;
  /// Whether any of the words has its placeholder or its variable.
  bool is_named_in(const std::vector<std::string>& words) const;
};

/// Puts each param's value in place of "{name}". "{{name}}" gives "{name}", and a shell's "${name}" is left
/// alone. Fails for a name that is no param. With no params it changes nothing.
Result<std::vector<std::string>> fill_in(std::vector<std::string> words, const Params& params);

}  // namespace wattlap
