#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "device/amdsmi/health_output.hpp"
#include "device/amdsmi/limits_output.hpp"
#include "device/amdsmi/output.hpp"

namespace wattlap::amdsmi {

struct CallError {
  enum class Kind { failed, flag_refused, timed_out };

  Kind kind = Kind::failed;
  std::string message;
};

template <typename Entry>
struct Call {
  ReadSpan span;
  tl::expected<Output<Entry>, CallError> output;

  bool failed_with(CallError::Kind kind) const { return !output && output.error().kind == kind; }
};

/// The amd-smi executable. Each call is one process; calls may run side by side.
class Program {
 public:
  /// Without `path`, looks on PATH and then in ROCm's usual folders.
  Program(const std::optional<std::string>& path, Duration timeout);

  Call<MetricEntry> metric(const std::vector<std::string>& flags, const PollFlag& cancel);
  Call<IdentityEntry> list(const PollFlag& cancel);
  Call<ProcessEntry> process(const PollFlag& cancel);
  Call<IdentityEntry> static_info(const std::vector<std::string>& flags, const PollFlag& cancel);

  /// `command` is static, metric, bad-pages or xgmi.
  Call<HealthEntry> health(const std::string& command, const std::vector<std::string>& flags,
                           const PollFlag& cancel);
  Call<LimitsEntry> cap_limits(const PollFlag& cancel);
  Call<LimitsEntry> clock_limits(const PollFlag& cancel);

  /// Runs `set` or `reset` on one device, and returns what it said. It exits 0 on a refusal too.
  Result<std::string> change(const std::string& command, int device, const std::vector<std::string>& flags);

  /// Nothing if it was not found.
  const std::optional<std::string>& path() const { return path_; }
  bool is_installed() const;

 private:
  template <typename Entry>
  Call<Entry> call(const std::string& command, const std::vector<std::string>& flags,
                   Result<Output<Entry>> (*parse)(std::string_view), const PollFlag& cancel);

  std::optional<std::string> path_;
  Duration timeout_;
  std::atomic<int> stuck_processes_ = 0;
};

}  // namespace wattlap::amdsmi
