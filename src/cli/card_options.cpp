#include "cli/card_options.hpp"

#include <algorithm>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "daemon/client.hpp"
#include "device/sources.hpp"

namespace wattlap::cli {
namespace {

std::vector<std::string> source_names() {
  std::vector<std::string> names{"auto"};
  for (const Backend* backend : backends()) names.emplace_back(backend->name);
  return names;
}

}  // namespace

std::vector<Option> choice_options(std::optional<CardList>& gpus, const DaemonSocket& socket) {
  const auto take_group = [&gpus, socket](const std::string& name) -> Result<void> {
    if (gpus) return fail("give --gpus or --group, not both");
    return cards_of_group(*socket, name).and_then(CardList::parse).map([&](CardList cards) {
      gpus = std::move(cards);
    });
  };
  // Options are set in this order, and a group needs the other two.
  return {{"--gpus", "LIST", "Numbers (0,2-3), PCI addresses, UUIDs or all. Default: what the masks leave",
           store(gpus, CardList::parse)},
          socket_option(socket),
          {.names = "--group",
           .value_name = "NAME",
           .help = "Or the cards of one of the daemon's groups",
           .set = take_group,
           .rival = "gpus"}};
}

Option socket_option(const DaemonSocket& socket) {
  return {"--socket", "PATH", "The daemon's socket. Default: /run/wattlap/daemon.sock",
          [socket](const std::string& path) { return store(*socket)(path); }, "WATTLAP_DAEMON_SOCKET"};
}

std::vector<Option> card_options(SourceOptions& source, std::optional<CardList>& gpus,
                                 const DaemonSocket& socket) {
  return joined(choice_options(gpus, socket), source_options(source));
}

Option state_dir_option(std::string& folder) {
  return {"--state-dir", "DIR", "For locks and restore journals. Default: /run/wattlap", store(folder),
          "WATTLAP_STATE_DIR"};
}

Option sysfs_root_option(std::string& folder) {
  return {"--sysfs-root", "DIR", "Where sysfs is mounted. Default: /sys", store(folder),
          "WATTLAP_SYSFS_ROOT"};
}

std::vector<Option> source_options(SourceOptions& source) {
  return {
      {"--source", "NAME",
       join(source_names(), ", ") + ". The default, auto, takes the driver's own readings",
       store(source.source, one_of(source_names())), "WATTLAP_SOURCE", source_names()},
      {"--amd-smi", "PATH", "The amd-smi to run", store(source.amd_smi), "WATTLAP_AMD_SMI"},
      sysfs_root_option(source.sysfs_root),
      {"--nvml-library", "PATH", "Default: libnvidia-ml.so.1", store(source.nvml_library),
       "WATTLAP_NVML_LIBRARY"},
      {"--query-timeout", "DURATION", "The longest that one read may take. Default: 10s",
       store(source.query_timeout, parse_duration)},
  };
}

}  // namespace wattlap::cli
