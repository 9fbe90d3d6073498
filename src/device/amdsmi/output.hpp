// amd-smi's JSON, from ROCm 6.0 on, as plain values.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "device/readings.hpp"
#include "device/sockets.hpp"

namespace wattlap::amdsmi {

/// One entry of `metric`: a card or a partition. Blocks that were not asked for are unread.
struct MetricEntry {
  CardSample sample;
  Counters counters;
  ErrorCounts errors;
};

/// One entry of `process`.
struct ProcessEntry {
  int gpu = 0;
  std::optional<std::vector<ProcessUse>> processes;
};

template <typename Entry>
struct Output {
  std::vector<Entry> entries;  ///< Never empty; sorted by number, each number once.
  std::string banner;          ///< The first line of any text before the document.
};

// Each fails with what amd-smi did, such as "printed half a document".
Result<Output<MetricEntry>> parse_metric(std::string_view text);
Result<Output<IdentityEntry>> parse_list(std::string_view text);
Result<Output<IdentityEntry>> parse_static(std::string_view text);
Result<Output<ProcessEntry>> parse_process(std::string_view text);

/// The sentence in one of amd-smi's error messages, without the traceback or JSON around it.
std::string error_sentence(std::string_view text);

}  // namespace wattlap::amdsmi
