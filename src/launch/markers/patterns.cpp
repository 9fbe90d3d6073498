#include "launch/markers/patterns.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLongestScannedLine = 65536;

std::shared_ptr<const RE2> compile(const std::string& text) {
  return std::make_shared<RE2>(text, RE2::Quiet);
}

}  // namespace

Result<Pattern> Pattern::parse(Kind kind, std::string_view option) {
  Pattern pattern{.kind = kind, .text = std::string(option)};
  if (kind == Kind::phase || kind == Kind::work) {
    const auto parts = parse_assignment(option, kind == Kind::phase ? "PHASE=REGEX" : "NAME=REGEX");
    if (!parts) return failure_of(parts);
    std::tie(pattern.name, pattern.text) = *parts;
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
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(regex->NumberOfCapturingGroups()) + 1);
  if (!regex->Match({line.data(), line.size()}, 0, line.size(), RE2::UNANCHORED, groups.data(),
                    static_cast<int>(groups.size()))) {
    return std::nullopt;
  }
  std::vector<std::string> caught;
  for (std::size_t group = 1; group < groups.size(); ++group) {
    if (groups[group].data() != nullptr) caught.emplace_back(groups[group].data(), groups[group].size());
  }
  return caught;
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

void LineScanner::feed(std::string_view bytes) {
  const std::size_t old_size = pending_.size();
  pending_.append(bytes);
  for (auto at = pending_.find('\r', old_size); at != std::string::npos; at = pending_.find('\r', at))
    pending_[at] = '\n';
  // Only the new bytes can hold a line's end.
  const auto* last = static_cast<const char*>(memrchr(pending_.data() + old_size, '\n', bytes.size()));
  std::size_t whole = last != nullptr ? static_cast<std::size_t>(last - pending_.data()) + 1 : 0;
  if (pending_.size() - whole > kLongestScannedLine) whole = pending_.size();
  scan(std::string_view(pending_).substr(0, whole));
  pending_.erase(0, whole);
}

void LineScanner::flush() {
  scan(std::exchange(pending_, {}));
}

void LineScanner::scan(std::string_view lines) const {
  re2::StringPiece found;
  for (std::size_t from = 0; from < lines.size() && any_->Match({lines.data(), lines.size()}, from,
                                                                lines.size(), RE2::UNANCHORED, &found, 1);) {
    const auto at = static_cast<std::size_t>(found.data() - lines.data());
    const std::size_t start = at == 0 ? 0 : lines.rfind('\n', at - 1) + 1;
    const std::size_t end = std::min(lines.find('\n', at), lines.size());
    on_line_(lines.substr(start, end - start));
    from = end + 1;
  }
}

}  // namespace wattlap
