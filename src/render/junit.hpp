#pragma once

#include <string>
#include <vector>

namespace wattlap {

struct JunitCase {
  enum class Outcome { passed, failure, error, skipped };

  std::string group;
  std::string name;
  Outcome outcome = Outcome::passed;
  std::string message;
};

/// One suite as JUnit XML. `notes` become its standard error.
std::string to_junit(const std::string& suite, const std::vector<JunitCase>& cases,
                     const std::vector<std::string>& notes = {});

}  // namespace wattlap
