// What all of amd-smi's commands share: naming devices, and errors in the command line.
#pragma once

#include <string>
#include <vector>

#include "node.hpp"

namespace sim {

/// Devices, by amd-smi's numbers.
using Gpus = std::vector<int>;

/// Thrown, with the name and code of one of amd-smi's own exceptions.
struct SmiError {
  const char* exception;
  std::string message;
  int code;

  static SmiError bad_flag(const std::string& flag);
  static SmiError bad_value(const std::string& value);
  static SmiError missing_value(const std::string& flag);

  /// Prints it, and returns the exit status.
  int report(const Node& node) const;
};

std::string address_of(const Node& node, const Device& device);
std::string uuid_of(const Node& node, const Device& device);

/// Removes `-g` and its values from `words`, and returns the devices that it names; without it, all.
Gpus take_gpus(const Node& node, std::vector<std::string>& words, bool required);

}  // namespace sim
