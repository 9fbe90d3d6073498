#pragma once

#include "cli/command_spec.hpp"
#include "launch/mark_protocol.hpp"

namespace wattlap::cli {

/// What `mark` and `job mark` share.
class MarkFlags {
 public:
  std::vector<Option> options();
  Result<Mark> mark_for(const std::string& phase_name) const;

 private:
  Mark mark_;
  bool no_wait_ = false;
};

}  // namespace wattlap::cli
