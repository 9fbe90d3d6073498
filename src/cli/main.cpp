#include "base/descriptor.hpp"
#include "cli/commands.hpp"
#include "cli/parser.hpp"
#include "control/hook_keeper.hpp"
#include "launch/markers/relay_process.hpp"
#include "launch/markers/relay_protocol.hpp"

int main(int argc, char** argv) {
  using namespace wattlap::cli;
  if (argc > 1 && argv[1] == std::string_view(wattlap::kRelayArgument))
    return wattlap::run_relay_process({argv + 2, argv + argc});
  if (argc > 1 && argv[1] == std::string_view(wattlap::kKeeperArgument)) return wattlap::run_hook_keeper();
  wattlap::reserve_standard_descriptors();
  return dispatch(all_commands(), {argv + 1, argv + argc});
}
