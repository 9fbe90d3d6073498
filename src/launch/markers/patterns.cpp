#include "launch/markers/patterns.hpp"

#include <re2/re2.h>

#include "base/numbers.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "launch/mark_protocol.hpp"

namespace wattlap {
namespace {

/// The whole match comes first.
std::optional<std::vector<re2::StringPiece>> groups_in(const RE2& regex, std::string_view line) {
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(regex.NumberOfCapturingGroups()) + 1);
  if (!regex.Match({line.data(), line.size()}, 0, line.size(), RE2::UNANCHORED, groups.data(),
                   static_cast<int>(groups.size()))) {
    return std::nullopt;
  }
  return groups;
}

}  // namespace

Result<Pattern> Pattern::parse(Kind kind, std::string_view option) {
  Pattern pattern{.kind = kind, .text = std::string(option)};
  if (kind == Kind::phase || kind == Kind::work) {
    const auto parts = parse_assignment(option, kind == Kind::phase ? "PHASE=REGEX" : "NAME=REGEX");
    if (!parts) return failure_of(parts);
    std::tie(pattern.name, pattern.text) = *parts;
  }
  if (const auto colon = pattern.name.find(':'); kind == Kind::phase && colon != std::string::npos) {
    pattern.window_name = pattern.name.substr(colon + 1);
    pattern.name.resize(colon);
    if (pattern.name != name_of(Phase::measured) || pattern.window_name->empty())
      return fail("only a window has a name, as in 'measured:decode=REGEX'");
    if (const auto fits = check_mark({.window_name = pattern.window_name}); !fits) return failure_of(fits);
  }
  if (const auto phase = parse_phase(pattern.name); kind == Kind::phase && !phase) return failure_of(phase);
  pattern.regex = std::make_shared<RE2>(normalized(pattern.text), RE2::Quiet);
  if (!pattern.regex->ok())
    return fail("'{}' is not a valid RE2 pattern: {}", pattern.text, pattern.regex->error());
  if (RE2::PartialMatch("", *pattern.regex)) return fail("'{}' matches even an empty line", pattern.text);
  const int groups = pattern.regex->NumberOfCapturingGroups();
  if (kind == Kind::latency && groups < 2)
    return fail("'{}' needs a group for the name and a last one for the milliseconds", pattern.text);
  if (kind == Kind::duration && groups < 1) return fail("'{}' needs a group for the seconds", pattern.text);
  if (kind == Kind::times && groups < 1)
    return fail("'{}' needs a group for the number of times", pattern.text);
  return pattern;
}

std::optional<std::vector<std::string_view>> Pattern::match(std::string_view line) const {
  const auto groups = groups_in(*regex, line);
  if (!groups) return std::nullopt;
  std::vector<std::string_view> caught;
  for (const re2::StringPiece& group : *groups) {
    if (group.data() != nullptr) caught.emplace_back(group.data(), group.size());
  }
  return caught;
}

std::string Pattern::last_group_name() const {
  const auto last = regex->CapturingGroupNames().find(regex->NumberOfCapturingGroups());
  return last == regex->CapturingGroupNames().end() ? "" : last->second;
}

std::optional<std::string_view> Pattern::named_group(std::string_view line,
                                                     const std::string& group_name) const {
  const auto group = regex->NamedCapturingGroups().find(group_name);
  const auto groups = group == regex->NamedCapturingGroups().end() ? std::nullopt : groups_in(*regex, line);
  if (!groups) return std::nullopt;
  const re2::StringPiece caught = (*groups)[static_cast<std::size_t>(group->second)];
  return caught.empty() ? std::nullopt : std::optional(std::string_view(caught.data(), caught.size()));
}

std::optional<std::string> Pattern::window_name_in(std::string_view line) const {
  if (window_name || name != name_of(Phase::measured)) return window_name;
  const auto found = named_group(line, "name");
  if (!found) return std::nullopt;
  // What marks a name as a secret may lie outside the group.
  if (without_secrets(line).find(*found) == std::string::npos) return std::string(kMasked);
  return std::string(first_characters(valid_utf8(*found), kLongestName));
}

}  // namespace wattlap
