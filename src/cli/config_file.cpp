#include "cli/config_file.hpp"

#include <algorithm>
#include <sstream>
#include <toml.hpp>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace wattlap::cli {
namespace {

/// The parser recurses into brackets, and is slow on long files.
constexpr std::ptrdiff_t kMostBrackets = 500;
constexpr std::size_t kLargestFile = 65536;

Result<std::string> scalar_text(const toml::value& value) {
  if (value.is_string()) return toml::get<std::string>(value);
  if (value.is_boolean()) return value.as_boolean() ? "true" : "false";
  if (value.is_integer()) return std::to_string(value.as_integer());
  if (value.is_floating()) return fmt::format("{}", value.as_floating());
  return fail("expected text, a number, true or false");
}

/// A list gives several values, and a table gives KEY=VALUE for each of its members.
Result<std::vector<std::string>> values_of(const toml::value& value) {
  std::vector<std::pair<std::string, const toml::value*>> items;
  if (value.is_array()) {
    for (const toml::value& item : value.as_array()) items.emplace_back("", &item);
  } else if (value.is_table()) {
    for (const auto& [key, item] : value.as_table()) items.emplace_back(key + "=", &item);
    std::sort(items.begin(), items.end());
  } else {
    items.emplace_back("", &value);
  }
  std::vector<std::string> values;
  for (const auto& [lead, item] : items) {
    const auto text = scalar_text(*item);
    if (!text) return failure_of(text);
    values.push_back(lead + *text);
  }
  return values;
}

bool has_option(const CommandSpec& command, const std::string& key) {
  return std::any_of(command.options.begin(), command.options.end(),
                     [&](const Option& option) { return option.key() == key; });
}

Result<void> add_setting(std::string key, const toml::value& value,
                         const std::vector<const CommandSpec*>& readers, ConfigValues& config) {
  std::replace(key.begin(), key.end(), '_', '-');
  if (std::none_of(readers.begin(), readers.end(),
                   [&](const CommandSpec* reader) { return has_option(*reader, key); })) {
    return fail("there is no option '{}'", key);
  }
  auto values = values_of(value);
  if (!values) return fail("{}: {}", key, values.error().message);
  config[key] = std::move(*values);
  return {};
}

/// The library's message is a drawing of several lines. Its first says what is wrong, and its margin where.
std::string one_line(const std::string& message) {
  const auto lines = split(message, '\n');
  std::string_view what = lines.front();
  if (const auto colon = what.find(": "); colon != std::string_view::npos) what.remove_prefix(colon + 2);
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const std::string_view margin = trim(line->substr(0, line->find('|')));
    if (!margin.empty() && margin.find_first_not_of("0123456789") == std::string_view::npos) {
      return fmt::format("line {}: {}", margin, what);
    }
  }
  return std::string(what);
}

Result<toml::value> parse_toml(const Result<std::string>& text, const std::string& path) {
  if (!text) return failure_of(text);
  const auto brackets =
      std::count_if(text->begin(), text->end(), [](char c) { return c == '[' || c == '{'; });
  if (text->size() > kLargestFile || brackets > kMostBrackets) {
    return fail("past the limit of {} KiB and {} brackets", kLargestFile / 1024, kMostBrackets);
  }
  try {
    std::istringstream stream(*text + '\n');
    return toml::parse(stream, path);
  } catch (const std::exception& error) {
    return fail("not valid TOML: {}", one_line(error.what()));
  }
}

Result<ConfigValues> settings_for(const toml::value& document, const CommandSpec& command,
                                  const std::vector<CommandSpec>& commands) {
  std::vector<const CommandSpec*> all;
  all.reserve(commands.size());
  for (const CommandSpec& each : commands) all.push_back(&each);
  ConfigValues shared;
  std::map<std::string, ConfigValues> sections;
  for (const auto& entry : document.as_table()) {
    std::vector<const CommandSpec*> owners = all;
    std::erase_if(owners, [&](const CommandSpec* each) { return each->family() != entry.first; });
    if (owners.empty() || !entry.second.is_table()) {
      if (const auto added = add_setting(entry.first, entry.second, all, shared); !added)
        return failure_of(added);
      continue;
    }
    for (const auto& [key, value] : entry.second.as_table()) {
      if (const auto added = add_setting(key, value, owners, sections[entry.first]); !added) {
        return fail("[{}]: {}", entry.first, added.error().message);
      }
    }
  }
  sections[command.family()].merge(sections[command.also_reads]);
  sections[command.family()].merge(shared);
  return sections[command.family()];
}

Result<ConfigValues> settings_in(const Result<std::string>& text, const std::string& path,
                                 const CommandSpec& command, const std::vector<CommandSpec>& commands) {
  auto config = parse_toml(text, path).and_then([&](const toml::value& document) {
    return settings_for(document, command, commands);
  });
  if (!config) return fail("{}: {}", path, config.error().message);
  return config;
}

/// Each built-in preset's name and text.
constexpr std::pair<std::string_view, std::string_view> kPresets[]{
// NOLINT(modernize-avoid-c-arrays)
#include "presets.inc"
};

}  // namespace

Result<ConfigValues> read_config(const std::string& path, const CommandSpec& command,
                                 const std::vector<CommandSpec>& commands) {
  return settings_in(read_text_file(path), path, command, commands);
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const auto& preset : kPresets) names.emplace_back(preset.first);
  return names;
}

Result<ConfigValues> read_preset(const std::string& name, const CommandSpec& command,
                                 const std::vector<CommandSpec>& commands) {
  for (const auto& [known, text] : kPresets) {
    if (known == name) return settings_in(std::string(text), name, command, commands);
  }
  if (is_regular_file(name)) return read_config(name, command, commands);
  return fail("--preset: '{}' is not a file, nor one of {}", name, join(preset_names(), ", "));
}

}  // namespace wattlap::cli
