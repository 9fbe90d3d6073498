#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "round/work_ledger.hpp"

namespace wattlap {

struct ClientRun {
  Counts counts;
  std::optional<double> duration_sec;
};

/// What a benchmark client says that it did.
struct ClientResults {
  std::vector<ClientRun> runs;  ///< Never empty.
  double failed_requests = 0;
  std::map<std::string, double> recounts;  ///< By kind of work, where every run has one.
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
