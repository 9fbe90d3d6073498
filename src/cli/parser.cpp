#include "cli/parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/config_file.hpp"
#include "launch/provenance.hpp"

namespace wattlap::cli {
namespace {

void print_overview(const std::vector<CommandSpec>& commands, std::ostream& stream) {
  stream << "wattlap records what GPUs did during a benchmark round.\n\nUsage: wattlap COMMAND [options]\n";
  std::string group;
  for (const CommandSpec& command : commands) {
    if (command.family() != command.name) continue;
    if (std::exchange(group, command.group) != command.group) stream << '\n' << group << ":\n";
    stream << fmt::format("  {:<10}{}\n", command.name, command.summary);
  }
  stream << "\n'wattlap COMMAND --help' gives a command's options and an example. 'wattlap --version' gives "
            "the version.\n";
}

void print_family(const CommandSpec& head, const std::vector<CommandSpec>& commands, std::ostream& stream) {
  stream << fmt::format("{}\n\nUsage: wattlap {} COMMAND [options]\n\n", head.summary, head.name);
  for (const CommandSpec& command : commands) {
    if (command.family() == head.name && command.run)
      stream << fmt::format("  {:<10}{}\n", command.name.substr(head.name.size() + 1), command.summary);
  }
  stream << "\nExamples:\n" << head.examples << '\n';
}

const CommandSpec* find_command(const std::vector<CommandSpec>& commands, const std::string& name) {
  const auto found = std::find_if(commands.begin(), commands.end(),
                                  [&](const CommandSpec& each) { return each.name == name; });
  return found == commands.end() ? nullptr : &*found;
}

/// Where the operands of a command such as `run` start: after "--", or at the first word that is
/// neither an option nor an option's value.
std::size_t start_of_command_line(const CommandSpec& command, const std::vector<std::string>& arguments) {
  std::size_t at = 0;
  for (; at < arguments.size() && arguments[at].starts_with('-') && arguments[at] != "--"; ++at) {
    const bool takes_value =
        arguments[at] == "--config" ||
        std::any_of(command.options.begin(), command.options.end(), [&](const Option& option) {
          const auto names = split(option.names, ',');
          return !option.value_name.empty() && std::count(names.begin(), names.end(), arguments[at]) > 0;
        });
    if (takes_value) ++at;
  }
  return std::min(at, arguments.size());
}

/// What was typed, before any of it is interpreted.
struct Typed {
  std::vector<std::vector<std::string>> values;  ///< For each of the command's options.
  std::vector<std::string> operands;
  std::string config_path;
  std::optional<std::string> help;
};

void declare(CLI::App& app, const Option& option, std::vector<std::string>& values) {
  const std::string help =
      option.variable.empty() ? option.help : fmt::format("{} [{}]", option.help, option.variable);
  if (option.value_name.empty()) {
    app.add_flag_function(
        option.names, [&values](std::int64_t count) { values = {count > 0 ? "true" : "false"}; }, help);
    return;
  }
  const CLI::callback_t keep = [&values](const CLI::results_t& results) {
    values = results;
    return true;
  };
  app.add_option(option.names, keep, help)
      ->type_name(option.value_name)
      ->multi_option_policy(option.repeatable ? CLI::MultiOptionPolicy::TakeAll
                                              : CLI::MultiOptionPolicy::TakeLast);
}

Result<Typed> read_arguments(const CommandSpec& command, std::vector<std::string> arguments) {
  Typed typed{.values = std::vector<std::vector<std::string>>(command.options.size())};
  CLI::App app(command.summary, "wattlap " + command.name);
  app.get_formatter()->column_width(34);
  app.footer("Examples:\n" + command.examples);
  app.allow_extras();
  for (std::size_t index = 0; index < command.options.size(); ++index) {
    declare(app, command.options[index], typed.values[index]);
  }
  app.add_option("--config", typed.config_path, "Take options from a TOML file")->type_name("FILE");

  const std::size_t own =
      command.operands.is_command_line
          ? start_of_command_line(command, arguments)
          : static_cast<std::size_t>(std::find(arguments.begin(), arguments.end(), "--") - arguments.begin());
  const std::size_t rest = own < arguments.size() && arguments[own] == "--" ? own + 1 : own;
  const std::vector<std::string> verbatim(arguments.begin() + static_cast<std::ptrdiff_t>(rest),
                                          arguments.end());
  arguments.resize(own);
  // The library would give "--label=" the next argument for its value.
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (!arguments[at].starts_with("--") || arguments[at].find('=') != arguments[at].size() - 1) continue;
    arguments[at].pop_back();
    arguments.insert(arguments.begin() + static_cast<std::ptrdiff_t>(++at), "");
  }
  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    if (!command.operands.name.empty())
      app.add_option(command.operands.name, command.operands.help)->type_name("");
    typed.help = app.help();
    return typed;
  } catch (const CLI::ParseError& error) {
    return fail("{}; see 'wattlap {} --help'", error.what(), command.name);
  }
  for (const std::string& word : app.remaining()) {
    if (word.size() > 1 && word.starts_with('-'))
      return fail("unknown option '{}'; see 'wattlap {} --help'", word, command.name);
    if (typed.operands.size() == command.operands.most_before_dashes)
      return fail("'{}' has no place here; a command goes after --", word);
    typed.operands.push_back(word);
  }
  typed.operands.insert(typed.operands.end(), verbatim.begin(), verbatim.end());
  return typed;
}

Result<void> set_option(const Option& option, std::vector<std::string> values, const ConfigValues& config,
                        const std::string& config_path) {
  std::string origin = "--" + option.key();
  if (const auto inherited = variable(option.variable); values.empty() && inherited) {
    values = {*inherited};
    origin = option.variable;
  }
  if (const auto stored = config.find(option.key()); values.empty() && stored != config.end()) {
    // A list given for a single value, as in gpus = [0, 1], stands for its commas.
    values = option.repeatable ? stored->second : std::vector{join(stored->second, ",")};
    origin = fmt::format("{}: {}", config_path, option.key());
  }
  for (const std::string& value : values) {
    if (const auto set = option.set(value); !set)
      return fail(set.error().cause, "{}: {}", origin, set.error().message);
  }
  return {};
}

/// Where two options are ways to say one thing, a flag for either beats the file's word on the other.
ConfigValues without_overruled(ConfigValues config, const Typed& typed, const CommandSpec& command) {
  const std::map<std::string, std::string> rivals{
      {"gpus", "group"}, {"json", "format"}, {"efficient-clock", "const-config"}, {"phi", "agent-policy"}};
  for (std::size_t index = 0; index < command.options.size(); ++index) {
    const Option& option = command.options[index];
    if (typed.values[index].empty()) continue;
    for (const auto& [one, other] : rivals) {
      if (option.key() == one) config.erase(other);
      if (option.key() == other) config.erase(one);
    }
  }
  return config;
}

/// A preset goes first, so that any other setting adds to it or replaces it.
Result<void> apply_preset(const Typed& typed, const ConfigValues& config, const CommandSpec& command,
                          const std::vector<CommandSpec>& commands) {
  const auto option = std::find_if(command.options.begin(), command.options.end(),
                                   [](const Option& each) { return each.key() == "preset"; });
  if (option == command.options.end()) return {};
  std::vector<std::string> names = typed.values[static_cast<std::size_t>(option - command.options.begin())];
  if (names.empty() && config.contains("preset")) names = config.at("preset");
  if (names.empty()) return {};
  const auto preset = read_preset(names.back(), command, commands);
  if (!preset) return failure_of(preset);
  for (const Option& each : command.options) {
    if (auto set = set_option(each, {}, *preset, names.back()); !set) return set;
  }
  return {};
}

Result<int> execute(const CommandSpec& command, const std::vector<CommandSpec>& commands,
                    std::vector<std::string> arguments) {
  const auto typed = read_arguments(command, std::move(arguments));
  if (!typed) return failure_of(typed);
  if (typed->help) {
    std::cout << *typed->help;
    return kDone;
  }
  if (command.operands.name.empty() && !typed->operands.empty())
    return fail("'{}' has no place here; see 'wattlap {} --help'", typed->operands.front(), command.name);
  auto config =
      typed->config_path.empty() ? ConfigValues() : read_config(typed->config_path, command, commands);
  if (!config) return failure_of(config);
  config = without_overruled(std::move(*config), *typed, command);
  if (const auto set = apply_preset(*typed, *config, command, commands); !set) return failure_of(set);
  for (std::size_t index = 0; index < command.options.size(); ++index) {
    const auto set = set_option(command.options[index], typed->values[index], *config, typed->config_path);
    if (!set) return failure_of(set);
  }
  return command.run(typed->operands);
}

int run_to_status(const CommandSpec& command, const std::vector<CommandSpec>& commands,
                  std::vector<std::string> arguments) {
  try {
    const Result<int> status = execute(command, commands, std::move(arguments));
    if (status) return *status;
    log::error(status.error().message);
    if (status.error().cause == kNoAnswer && command.bad_usage_status == kBadInput) return kNotJudged;
  } catch (const std::exception& error) {
    log::error(error.what());
  }
  return command.bad_usage_status;
}

int run_member(const CommandSpec& head, const std::vector<CommandSpec>& commands,
               std::vector<std::string> arguments) {
  // The socket may also be named before the member is.
  if (arguments.size() > 2 && arguments[0] == "--socket")
    std::rotate(arguments.begin(), arguments.begin() + 2, arguments.begin() + 3);
  const std::string word = arguments.empty() ? "" : arguments.front();
  if (word.empty() || word == "--help" || word == "-h") {
    print_family(head, commands, word.empty() ? std::cerr : std::cout);
    return word.empty() ? kBadInput : kDone;
  }
  const CommandSpec* member = find_command(commands, head.name + ' ' + word);
  if (member != nullptr) return run_to_status(*member, commands, {arguments.begin() + 1, arguments.end()});
  log::error(fmt::format("'{0} {1}' is not a command; see 'wattlap {0} --help'", head.name, word));
  return kBadInput;
}

}  // namespace

int dispatch(const std::vector<CommandSpec>& commands, std::vector<std::string> arguments) {
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  const std::string name = arguments.empty() ? "" : arguments.front();
  if (name == "--version") {
    std::cout << generator() << '\n';
    return kDone;
  }
  if (name.empty() || name == "--help" || name == "-h" || name == "help") {
    print_overview(commands, name.empty() ? std::cerr : std::cout);
    return name.empty() ? kBadInput : kDone;
  }
  const CommandSpec* command = find_command(commands, name);
  if (command == nullptr) {
    log::error(fmt::format("'{}' is not a command; see 'wattlap --help'", name));
    return kBadInput;
  }
  arguments.erase(arguments.begin());
  return command->run ? run_to_status(*command, commands, std::move(arguments))
                      : run_member(*command, commands, std::move(arguments));
}

}  // namespace wattlap::cli
