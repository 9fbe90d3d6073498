#include "diag/load_wording.hpp"

#include <fmt/core.h>

namespace wattlap::diag {
namespace {

constexpr double kShareToAllocate = 0.75;

std::string rate_text(const Figures& figures, const char* name, const char* unit) {
  if (!figures.contains(name)) return "an unmeasured rate";
  const double giga = figures.at(name) / 1e9;
  return fmt::format("{:.{}f} G{}/s", giga, giga < 100 ? 2 : 0, unit);
}

}  // namespace

void describe_pass(const std::string& test, Outcome& outcome) {
  const Figures& figures = outcome.figures;
  if (test == "memory") {
    outcome.message = fmt::format("5 patterns held in {} of {}", size_text(figures.at("tested_bytes")),
                                  size_text(figures.at("device_bytes")));
    if (figures.at("tested_bytes") < kShareToAllocate * figures.at("wanted_bytes")) {
      outcome.grade = Grade::warn;
      outcome.message += fmt::format(", but {} should have been free", size_text(figures.at("wanted_bytes")));
    }
  } else if (test == "host_copy") {
    outcome.message = fmt::format("intact, at {} to the card and {} from it",
                                  rate_text(figures, "to_card_bytes_per_sec", "B"),
                                  rate_text(figures, "from_card_bytes_per_sec", "B"));
  } else if (test == "peer_copy") {
    outcome.message = "intact, at " + rate_text(figures, "bytes_per_sec", "B");
  } else if (test == "memory_bandwidth") {
    outcome.message =
        fmt::format("intact, at {} between two buffers of {}", rate_text(figures, "bytes_per_sec", "B"),
                    size_text(figures.at("buffer_bytes")));
  } else if (test == "matrix") {
    outcome.message = fmt::format("{:.0f} exact products of size {:.0f}, at {}", figures.at("products"),
                                  figures.at("matrix_size"), rate_text(figures, "flop_per_sec", "FLOP"));
  }
}

}  // namespace wattlap::diag
