// A reader for each kind of trace. All stream their file, and no error repeats its path.
#pragma once

#include "activity/trace.hpp"

namespace wattlap {

/// rocprofv3's table of kernels or of copies. Its table of agents is read too, if that lies beside it.
Result<Trace> read_rocprof_csv(const std::string& path, ReadingBudget& budget);

/// The PyTorch profiler's JSON, plain or gzipped.
Result<Trace> read_kineto_json(const std::string& path, ReadingBudget& budget);

/// What the injected library wrote.
Result<Trace> read_record_file(const std::string& path, ReadingBudget& budget);

/// A decimal number of microseconds as nanoseconds, with no floating point between.
std::optional<std::int64_t> microseconds_as_ns(std::string_view text);

}  // namespace wattlap
