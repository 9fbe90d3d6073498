#pragma once

#include "activity/trace.hpp"

namespace wattlap {

/// A file of this name among traces holds the reason why they are not whole.
constexpr std::string_view kIncompleteNote = "wattlap-trace-incomplete.txt";

/// Tells a file's kind by its first bytes. The error names the file.
Result<Trace> read_trace(const std::string& path, ReadingBudget& budget);

/// What one file or folder on a command line held.
struct TraceInput {
  std::string name;
  std::deque<Trace> traces;
};

/// Folders are searched at any depth. A file that is named twice, or is also in a named folder, is read
/// once. The cause is no_such_file_or_directory for a folder with no trace.
Result<std::deque<TraceInput>> read_traces(const std::vector<std::string>& operands,
                                           ReadingBudget budget = ReadingBudget());

}  // namespace wattlap
