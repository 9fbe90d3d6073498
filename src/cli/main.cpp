#include "base/descriptor.hpp"
#include "cli/commands.hpp"
#include "cli/parser.hpp"

int main(int argc, char** argv) {
  using namespace wattlap::cli;
  wattlap::reserve_standard_descriptors();
  return dispatch(
      {run_command(), mark_command(), compare_command(), check_command(), show_command(), merge_command(),
       sweep_command(), recommend_command(), restore_command(), doctor_command(), watch_command()},
      {argv + 1, argv + argc});
}
