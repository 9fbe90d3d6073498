#include "launch/markers/patterns.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "launch/mark_protocol.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLongestScannedLine = 65536;
constexpr std::size_t kSmallestBlock = 4096;

std::shared_ptr<const RE2> compile(const std::string& text) {
  return std::make_shared<RE2>(text, RE2::Quiet);
}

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
  pattern.regex = compile(pattern.text);
  if (!pattern.regex->ok())
    return fail("'{}' is not a valid RE2 pattern: {}", pattern.text, pattern.regex->error());
  if (RE2::PartialMatch("", *pattern.regex)) return fail("'{}' matches even an empty line", pattern.text);
  const int groups = pattern.regex->NumberOfCapturingGroups();
  if (kind == Kind::latency && groups < 2)
    return fail("'{}' needs a group for the name and a last one for the milliseconds", pattern.text);
  if (kind == Kind::duration && groups < 1) return fail("'{}' needs a group for the seconds", pattern.text);
  return pattern;
}

std::optional<std::vector<std::string>> Pattern::match(std::string_view line) const {
  const auto groups = groups_in(*regex, line);
  if (!groups) return std::nullopt;
  std::vector<std::string> caught;
  for (auto group = groups->begin() + 1; group != groups->end(); ++group) {
    if (group->data() != nullptr) caught.emplace_back(group->data(), group->size());
  }
  return caught;
}

std::optional<std::string> Pattern::window_name_in(std::string_view line) const {
  const auto group = regex->NamedCapturingGroups().find("name");
  if (window_name || name != name_of(Phase::measured) || group == regex->NamedCapturingGroups().end())
    return window_name;
  const auto groups = groups_in(*regex, line);
  if (!groups) return std::nullopt;
  const re2::StringPiece caught = (*groups)[static_cast<std::size_t>(group->second)];
  if (caught.empty()) return std::nullopt;
  return std::string(first_characters(valid_utf8({caught.data(), caught.size()}), kLongestName));
}

std::optional<double> caught_number(std::string text) {
  const auto groups = split(std::string_view(text).substr(0, text.find('.')), ',');
  if (std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) { return group.size() == 3; }))
    std::erase(text, ',');
  const auto number = parse_number(trim(text));
  return number >= 0.0 && number < 1e18 ? number : std::nullopt;
}

LineScanner::LineScanner(const std::vector<Pattern>& patterns, OnLine on_line)
    : on_line_(std::move(on_line)) {
  std::vector<std::string> choices;
  bool joinable = true;
  for (const Pattern& pattern : patterns) {
    choices.push_back("(?m:" + pattern.text + ")");
    joinable = joinable && pattern.text.find("\\A") == std::string::npos &&
               pattern.text.find("\\z") == std::string::npos;
  }
  // One pass over a whole piece is several times quicker than a match for each line.
  any_ = compile(join(choices, "|"));
  if (!joinable || !any_->ok()) any_ = compile("(?m:^)[^\\n]");
}

void LineScanner::feed(std::string_view bytes, Instant earliest) {
  // A program that buffers its output writes it in blocks. Their lines date from any time since the block
  // before.
  // One that was seen to flush may just have printed much at once.
  const bool is_block =
      bytes.size() >= kSmallestBlock && (!seen_to_flush_ || bytes.size() % kSmallestBlock == 0);
  const bool was_held = std::exchange(block_was_cut_, is_block && !bytes.ends_with('\n')) || is_block;
  const Instant now = Clock::now();
  arrival_ = {std::min(was_held ? arrival_.latest : now, earliest), now, arrival_.latest};

  const std::size_t old_size = pending_.size();
  pending_.append(bytes);
  for (auto at = pending_.find('\r', old_size); at != std::string::npos; at = pending_.find('\r', at))
    pending_[at] = '\n';
  // Only the new bytes can hold a line's end.
  const auto* last = static_cast<const char*>(memrchr(pending_.data() + old_size, '\n', bytes.size()));
  std::size_t whole = last != nullptr ? static_cast<std::size_t>(last - pending_.data()) + 1 : 0;
  if (pending_.size() - whole > kLongestScannedLine) whole = pending_.size();
  if (scan(std::string_view(pending_).substr(0, whole)) && !was_held) seen_to_flush_ = true;
  pending_.erase(0, whole);
}

void LineScanner::flush() {
  scan(std::exchange(pending_, {}));
}

bool LineScanner::scan(std::string_view lines) const {
  re2::StringPiece found;
  std::size_t from = 0;
  while (from < lines.size() &&
         any_->Match({lines.data(), lines.size()}, from, lines.size(), RE2::UNANCHORED, &found, 1)) {
    const auto at = static_cast<std::size_t>(found.data() - lines.data());
    const std::size_t start = at == 0 ? 0 : lines.rfind('\n', at - 1) + 1;
    const std::size_t end = std::min(lines.find('\n', at), lines.size());
    on_line_(lines.substr(start, end - start), arrival_);
    from = end + 1;
  }
  return from > 0;
}

}  // namespace wattlap
