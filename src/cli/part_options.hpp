// The optional parts that `run` and `sweep` share, and the options that ask for them.
#pragma once

#include <memory>

#include "cli/health_options.hpp"

namespace wattlap::cli {

struct PartFlags {
  HealthFlags health;
  bool trace_gpu = false;
  std::optional<std::string> trace_dir;
  std::optional<std::string> cpu_model;
  Duration cpu_interval = std::chrono::milliseconds(100);

  std::vector<Option> options();
};

class OptionalParts {
 public:
  OptionalParts(const PartFlags& flags, const SignalInbox& signals);

  RoundParts list() const;

 private:
  std::vector<std::unique_ptr<RoundPart>> parts_;
};

}  // namespace wattlap::cli
