#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wattlap::diag {

/// From best to worst, so that the worst of several is their maximum.
enum class Grade { skip, pass, warn, fail };

std::string_view name_of(Grade grade);

using Figures = std::map<std::string, double>;

struct Outcome {
  Grade grade = Grade::skip;
  std::string message;
  Figures figures;
};

/// One test of one card, or of the node.
struct Finding {
  std::string name;
  int level = 1;
  std::optional<int> gpu;
  Outcome outcome;
};

using Findings = std::vector<Finding>;

struct Diagnosis {
  int level = 1;
  std::optional<std::string> source;
  Findings findings;
  std::optional<std::string> not_run;  ///< Why the tests did not begin, or did not end.

  std::size_t count(Grade grade) const;
  /// `skip` if nothing failed, and no test of the level asked for was made.
  Grade grade() const;
};

/// "1.5 GiB".
std::string size_text(double bytes);

}  // namespace wattlap::diag
