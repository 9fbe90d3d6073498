#pragma once

#include "activity/trace.hpp"

namespace wattlap {

/// The traces in a folder, at any depth, by their names.
Result<std::vector<std::string>> traces_under(const std::string& folder);

/// Tells a file's kind by its first bytes. The error names the file.
Result<Trace> read_trace(const std::string& path, ReadingBudget& budget);

/// What one file or folder on a command line held.
struct TraceInput {
  std::string name;
  std::deque<Trace> traces;
};

/// A file that is named twice, or is also in a named folder, is read once.
Result<std::deque<TraceInput>> read_traces(const std::vector<std::string>& operands);

}  // namespace wattlap
