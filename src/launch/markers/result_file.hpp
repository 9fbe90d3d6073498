#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace wattlap {

/// What a benchmark client says that it did.
struct ClientResults {
  std::map<std::string, double> work;
  std::map<std::string, double> latency_ms;  ///< Over several runs, the highest: percentiles do not add.
  std::vector<double> durations_sec;
  double failed_requests = 0;

  void note_latency(const std::string& name, double ms);
};

/// The file that vLLM's or SGLang's client writes: one object, or JSON Lines that each run appends to.
class ResultFile {
 public:
  /// Notes what is there now, which is an earlier round's.
  explicit ResultFile(std::string path);

  /// What has been written since.
  Result<ClientResults> read() const;

 private:
  std::string path_;
  std::size_t old_size_ = 0;
  std::optional<std::size_t> old_hash_;
};

Result<ClientResults> parse_client_results(std::string text);

}  // namespace wattlap
