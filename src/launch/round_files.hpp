#pragma once

#include <memory>

#include "base/output_claim.hpp"
#include "base/output_file.hpp"
#include "launch/run_options.hpp"
#include "round/samples_file.hpp"

namespace wattlap {

/// A round's files. They are opened before any card is read, and are not changed by that.
struct RoundFiles {
  OutputFile report;
  std::unique_ptr<SamplesFile> samples;
  std::optional<std::string> samples_name;  ///< As the report refers to it.
  std::vector<OutputClaim> claims;

  /// Fails if another round is writing a file that the user named. For the default name, it finds another.
  static Result<RoundFiles> open(const OutputOptions& options);
};

}  // namespace wattlap
