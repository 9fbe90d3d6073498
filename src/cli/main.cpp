#include "base/descriptor.hpp"
#include "cli/commands.hpp"
#include "cli/parser.hpp"

int main(int argc, char** argv) {
  using namespace wattlap::cli;
  wattlap::reserve_standard_descriptors();
  std::vector<CommandSpec> commands{
      run_command(),    mark_command(),     compare_command(), check_command(),     show_command(),
      merge_command(),  activity_command(), sweep_command(),   recommend_command(), restore_command(),
      doctor_command(), watch_command(),    health_command(),  diag_command()};
  for (CommandSpec& command : cpu_commands()) commands.push_back(std::move(command));
  commands.push_back(daemon_command());
  for (const auto family : {job_commands, group_commands, target_commands, policy_commands}) {
    for (CommandSpec& command : family()) commands.push_back(std::move(command));
  }
  return dispatch(commands, {argv + 1, argv + argc});
}
