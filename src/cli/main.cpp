#include "base/descriptor.hpp"
#include "cli/commands.hpp"
#include "cli/parser.hpp"

int main(int argc, char** argv) {
  using namespace wattlap::cli;
  wattlap::reserve_standard_descriptors();
  return dispatch(all_commands(), {argv + 1, argv + argc});
}
