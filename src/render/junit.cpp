#include "render/junit.hpp"

#include <fmt/core.h>

#include <array>

#include "render/escape.hpp"

namespace wattlap {

std::string to_junit(const std::string& suite, const std::vector<JunitCase>& cases,
                     const std::vector<std::string>& notes) {
  constexpr std::array kElements{"system-out", "failure", "error", "skipped"};
  std::array<std::size_t, kElements.size()> counts{};
  std::string body;
  for (const JunitCase& each : cases) {
    const auto outcome = static_cast<std::size_t>(each.outcome);
    ++counts[outcome];
    const std::string message = escape_markup(each.message);
    const std::string attribute =
        each.outcome == JunitCase::Outcome::passed ? "" : fmt::format(" message=\"{}\"", message);
    body += fmt::format("    <testcase classname=\"{0}\" name=\"{1}\"><{2}{3}>{4}</{2}></testcase>\n",
                        escape_markup(each.group), escape_markup(each.name), kElements[outcome], attribute,
                        message);
  }
  std::string errors;
  for (const std::string& note : notes) errors += escape_markup(note) + '\n';
  if (!errors.empty()) body += fmt::format("    <system-err>{}</system-err>\n", errors);
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites {0}>
  <testsuite name="{1}" {0}>
{2}  </testsuite>
</testsuites>
)",
                     fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", cases.size(),
                                 counts[1], counts[2], counts[3]),
                     escape_markup(suite), body);
}

}  // namespace wattlap
