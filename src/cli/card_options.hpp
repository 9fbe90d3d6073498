#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cli/command_spec.hpp"
#include "device/selection.hpp"
#include "device/source.hpp"

namespace wattlap::cli {

/// Where the daemon listens, if the user has said. The options that use it share it.
using DaemonSocket = std::shared_ptr<std::optional<std::string>>;

inline DaemonSocket new_daemon_socket() {
  return std::make_shared<std::optional<std::string>>();
}

Option socket_option(const DaemonSocket& socket);

/// The options of every command that reads cards.
std::vector<Option> card_options(SourceOptions& source, std::optional<CardList>& gpus,
                                 const DaemonSocket& socket = new_daemon_socket());

/// Those of them that say which cards.
std::vector<Option> choice_options(std::optional<CardList>& gpus, const DaemonSocket& socket);

/// Those of them that say how the cards are reached.
std::vector<Option> source_options(SourceOptions& source);

Option sysfs_root_option(std::string& folder);

Option state_dir_option(std::string& folder);

}  // namespace wattlap::cli
