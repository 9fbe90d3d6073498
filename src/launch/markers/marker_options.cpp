#include "launch/markers/marker_options.hpp"

#include <algorithm>

#include "base/numbers.hpp"
#include "launch/mark_protocol.hpp"
#include "launch/markers/caught_number.hpp"

namespace wattlap {

Result<void> MarkerOptions::add_work(std::string_view option) {
  const auto parts = parse_assignment(option, "NAME=REGEX or NAME=COUNT");
  if (!parts) return failure_of(parts);
  const auto amount = caught_number(parts->second);
  if (!amount && parse_number(parts->second)) return fail("'{}' is not a count of 0 or more", parts->second);
  StatedWork stated{.kind = parts->first, .amount = amount.value_or(0)};
  if (const auto colon = stated.kind.rfind(':'); amount && colon != std::string::npos) {
    stated.window_name = stated.kind.substr(0, colon);
    stated.kind.erase(0, colon + 1);
  }
  std::erase_if(patterns, [&](const Pattern& other) {
    return other.kind == Pattern::Kind::work &&
           (other.name == stated.kind || other.name == stated.kind + std::string(kRecounted));
  });
  std::erase_if(stated_work, [&](const StatedWork& other) {
    return other.kind == stated.kind &&
           (!other.window_name || !stated.window_name || other.window_name == stated.window_name);
  });
  if (!amount)
    return Pattern::parse(Pattern::Kind::work, option).map([&](const Pattern& each) {
      patterns.push_back(each);
    });
  return check_mark({.window_name = stated.window_name, .work = {{stated.kind, stated.amount}}}).map([&] {
    stated_work.push_back(stated);
  });
}

bool MarkerOptions::has(Pattern::Kind kind) const {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const Pattern& each) { return each.kind == kind; });
}

bool MarkerOptions::has_marker_for(std::string_view phase) const {
  return std::any_of(patterns.begin(), patterns.end(), [&](const Pattern& each) {
    return each.kind == Pattern::Kind::phase && each.name == phase;
  });
}

bool MarkerOptions::trims() const {
  return has_marker_for("measured") && (work_file || has(Pattern::Kind::duration));
}

}  // namespace wattlap
