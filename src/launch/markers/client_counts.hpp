#pragma once

#include <map>
#include <optional>
#include <string>

#include "launch/markers/result_file.hpp"

namespace wattlap {

/// All that a client says it did, in print and in its result file, to be held against itself.
class ClientCounts {
 public:
  /// Whether a count of this name is work, and not only a check on it.
  static bool is_work(std::string_view kind);

  void add_printed(const std::string& kind, double amount);
  void add_saved(const ClientResults& saved) { saved_ = saved; }

  double failed_requests() const;

  /// Two of its counts that cannot both be true, if there are any.
  std::optional<std::string> disagreement() const;

 private:
  struct Printed {
    double sum = 0;
    std::size_t lines = 0;
  };

  std::map<std::string, Printed, std::less<>> printed_;
  ClientResults saved_;
};

}  // namespace wattlap
