// How a command describes itself. Only parser.cpp knows the library that reads the command line.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "report/wording.hpp"

namespace wattlap::cli {

/// The exit statuses of every command but `run`.
enum Exit { kDone = 0, kFailed = 1, kBadInput = 2, kNotJudged = 3 };

using Setter = std::function<Result<void>(const std::string&)>;

struct Option {
  std::string names;       ///< "-o,--output". The last is also its key in a configuration file.
  std::string value_name;  ///< Empty for a switch, whose setter gets "true" or "false".
  std::string help;
  Setter set;
  std::string variable;              ///< The environment variable that can stand for it.
  std::vector<std::string> choices;  ///< The values that completions offer.
  bool repeatable = false;           ///< Otherwise the last value given counts.
  /// The key of another way to say the same thing. A flag for either beats a file's word on the other.
  std::string rival;
  /// A switch may be short for a value of its rival. Then the later of the two counts.
  std::string short_for;
  bool* came_from_environment = nullptr;  ///< If given, it is set when the variable gave the value.

  std::string key() const { return names.substr(names.rfind("--") + 2); }
};

struct Operands {
  std::string name;
  std::string help;
  /// The first one starts another program's command line, which we must not read any further.
  bool is_command_line = false;
  /// Any more must come after "--", so that a stray word is never taken for a command.
  std::size_t most_before_dashes = SIZE_MAX;
  std::vector<std::string> choices;
};

struct CommandSpec {
  std::string name;
  std::string group;  ///< Its heading in the program's help.
  std::string summary;
  std::string examples;
  Operands operands;
  std::vector<Option> options;
  std::string also_reads;  ///< Another command's table of a configuration file, which lies under its own.
  int bad_usage_status = kBadInput;
  /// Runs once the options are set. A failure is bad usage or bad input, unless its cause is kNoAnswer.
  /// Empty for the head of a family, such as "job", whose members are named "job start" and so on.
  std::function<Result<int>(const std::vector<std::string>& operands)> run;

  std::string family() const { return name.substr(0, name.find(' ')); }
};

/// Stores the text as it is.
template <typename Target>
Setter store(Target& target) {
  return [&target](const std::string& text) -> Result<void> {
    target = text;
    return {};
  };
}

/// Stores what `parse` makes of the text.
template <typename Target, typename Parse>
Setter store(Target& target, Parse parse) {
  return [&target, parse](const std::string& text) {
    return parse(text).map([&](auto value) { target = std::move(value); });
  };
}

/// Makes a parser that takes just these words.
inline auto one_of(std::vector<std::string> choices) {
  return [choices = std::move(choices)](const std::string& text) -> Result<std::string> {
    if (std::count(choices.begin(), choices.end(), text) > 0) return text;
    return fail("'{}' is not one of {}", text, wording::listed(choices));
  };
}

inline Result<bool> parse_switch(std::string_view text) {
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  return fail("'{}' is neither true nor false", text);
}

inline Option repeatable_option(std::string names, std::string value_name, const std::string& help,
                                Setter add) {
  return {std::move(names), std::move(value_name), help + "; repeatable", std::move(add), "", {}, true};
}

inline std::vector<Option> joined(std::vector<Option> first, const std::vector<Option>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Option json_for_format() {
  return {.names = "--json", .help = "The same as --format json", .rival = "format", .short_for = "json"};
}

inline Option switch_option(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), store(target, parse_switch)};
}

}  // namespace wattlap::cli
