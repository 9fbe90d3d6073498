#include "base/text.hpp"
#include "describe.hpp"

namespace wattlap::cli {
namespace {

std::string last_word_of(const CommandSpec& command) {
  return command.name.substr(command.name.rfind(' ') + 1);
}

std::string member_names(const std::string& family, const Commands& commands) {
  std::vector<std::string> names;
  for (const CommandSpec* member : members_of(family, commands)) names.push_back(last_word_of(*member));
  return join(names, " ");
}

/// For the inside of single quotes, in a specification of zsh's.
std::string zsh_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("[]:\\").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\'' ? "'\\''" : std::string(1, c);
  }
  return escaped;
}

std::string zsh_choices(const std::vector<std::string>& choices) {
  return "(" + zsh_text(join(choices, " ")) + ")";
}

std::string zsh_menu(const std::string& family, const Commands& commands) {
  std::string text = "local -a members=(";
  for (const CommandSpec* member : members_of(family, commands))
    text += fmt::format("\n      '{}:{}'", last_word_of(*member), zsh_text(member->summary));
  return text + ")\n    _describe command members";
}

std::string zsh_arguments(const CommandSpec& command) {
  std::string text = fmt::format("shift {0} words; (( CURRENT -= {0} ))\n    _arguments -S",
                                 command.name == command.family() ? 1 : 2);
  for (const Option& option : every_option_of(command)) {
    const bool is_path =
        option.value_name == "FILE" || option.value_name == "DIR" || option.value_name == "PATH";
    const std::string value = option.value_name.empty()
                                  ? ""
                                  : fmt::format(":{}:{}", zsh_text(option.value_name),
                                                !option.choices.empty() ? zsh_choices(option.choices)
                                                : is_path               ? "_files"
                                                                        : " ");
    for (const std::string_view name : split(option.names, ','))
      text += fmt::format(" \\\n      '{}{}[{}]{}'", option.repeatable ? "*" : "", name,
                          zsh_text(option.help), value);
  }
  if (!command.operands.choices.empty())
    return text + " \\\n      '*:word:" + zsh_choices(command.operands.choices) + "'";
  return text + (command.operands.is_command_line ? " \\\n      '*::command:_normal'"
                                                  : " \\\n      '*:file:_files'");
}

}  // namespace

std::string bash_completion(const Commands& commands) {
  std::string cases;
  for (const CommandSpec& command : commands) {
    if (!command.run) {
      cases +=
          fmt::format("    '{} ') choices='{}' ;;\n", command.name, member_names(command.name, commands));
      continue;
    }
    std::vector<std::string> names;
    for (const Option& option : every_option_of(command)) {
      names.push_back("--" + option.key());
      // After any other option's name come files, and not the operand's words.
      if (!option.choices.empty() || (!command.operands.choices.empty() && !option.value_name.empty()))
        cases += fmt::format("    '{} '*'{} ' | '{} '*'{} = ') choices='{}' ;;\n", command.name, names.back(),
                             command.name, names.back(), join(option.choices, " "));
    }
    // Only the last operand has words to offer.
    if (!command.operands.choices.empty() && command.operands.name.find(' ') != std::string::npos)
      cases +=
          fmt::format("    '{} ') [[ $current == -* ]] && choices='{}' ;;\n", command.name, join(names, " "));
    cases += fmt::format("    '{} '*) [[ $current == -* ]] && choices='{}' || choices='{}' ;;\n",
                         command.name, join(names, " "), join(command.operands.choices, " "));
  }
  return fmt::format(R"sh(# shellcheck shell=bash
_wattlap() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} typed='' choices='' index
  for ((index = 1; index < COMP_CWORD; ++index)); do
    if [[ ${{COMP_WORDS[index]}} == -- ]]; then
      # The rest is another program's command line.
      declare -F _command_offset >/dev/null && _command_offset $((index + 1))
      return 0
    fi
    typed+="${{COMP_WORDS[index]}} "
  done
  [[ $current == = ]] && current=
  case $typed in
    '') choices='{} --help --version' ;;
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}}
complete -o default -F _wattlap wattlap
)sh",
                     member_names("", commands), cases);
}

std::string zsh_completion(const Commands& commands) {
  std::string text = fmt::format(
      "#compdef wattlap\ncase \"${{words[2,CURRENT-1]}} \" in\n  ' ')\n    {} ;;\n", zsh_menu("", commands));
  for (const CommandSpec& command : commands) {
    text += command.run
                ? fmt::format("  '{} '*)\n    {} ;;\n", command.name, zsh_arguments(command))
                : fmt::format("  '{} ')\n    {} ;;\n", command.name, zsh_menu(command.name, commands));
  }
  return text + "esac\n";
}

}  // namespace wattlap::cli
