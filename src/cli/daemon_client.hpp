#pragma once

#include "cli/card_options.hpp"
#include "daemon/client.hpp"
#include "daemon/selector.hpp"
#include "guardian/json.hpp"
#include "render/table.hpp"

// What the daemon's client commands share. For their source files alone: it brings in the JSON library.
namespace wattlap::cli {

class DaemonClient {
 public:
  Option socket() const { return socket_option(socket_); }
  std::vector<Option> cards() { return choice_options(gpus_, socket_); }
  Option json() { return switch_option("--json", "Print one JSON document", json_); }

  const std::optional<CardList>& gpus() const { return gpus_; }
  bool wants_json() const { return json_; }
  const std::optional<std::string>& socket_path() const { return *socket_; }

  /// Logs the answer's warning, if it has one.
  Result<nlohmann::json> ask(std::string_view verb, nlohmann::json request = nlohmann::json::object()) const;

  /// The document with --json, else the text.
  Result<int> print(const nlohmann::json& document, const std::string& text) const;

 private:
  DaemonSocket socket_ = new_daemon_socket();
  std::optional<CardList> gpus_;
  bool json_ = false;
};

/// A member of a family, which takes just the operands that `operands.name` lists.
template <typename Settings>
CommandSpec member_command(CommandSpec command, const std::shared_ptr<Settings>& settings,
                           Result<int> (*run)(Settings&, const std::vector<std::string>&)) {
  command.run = [settings, run, name = command.name,
                 form = command.operands.name](const std::vector<std::string>& operands) -> Result<int> {
    const auto wanted = form.empty() ? 0 : std::count(form.begin(), form.end(), ' ') + 1;
    if (std::ssize(operands) != wanted)
      return fail("the form is 'wattlap {}{}{} [options]'", name, form.empty() ? "" : " ", form);
    return run(*settings, operands);
  };
  return command;
}

inline int done_with(const nlohmann::json& /*reply*/) {
  return kDone;
}

/// "2026-03-01 14:05:09", in the local zone.
std::string local_date(double unix_sec);

}  // namespace wattlap::cli
