#include "render/time_frame.hpp"

#include <fmt/core.h>

namespace wattlap {

TimeFrame::TimeFrame(const Report& report, const std::optional<Timeline>& timeline) {
  if (timeline) {
    end_sec_ = timeline->end_sec;
    phases_ = timeline->phases;
  } else {
    for (const auto& [name, phase] : report.phases) end_sec_ += phase.time_sec;
    for (const WindowReport& window : report.windows) {
      phases_.push_back({"measured", window.start_sec, window.start_sec + window.time_sec});
      end_sec_ = std::max(end_sec_, phases_.back().end_sec);
    }
  }
  if (end_sec_ > 300) unit_ = {"min", 60};
  if (end_sec_ > 3 * 3600) unit_ = {"h", 3600};
}

Chart TimeFrame::chart(Axis y, double plot_height) const {
  Chart chart(Axis::between(fmt::format("Time since the start ({})", unit_.first), 0, at(end_sec_)),
              std::move(y), plot_height);
  for (const PhaseSpan& span : phases_)
    chart.shade(at(span.start_sec), at(span.end_sec), span.phase, span.phase == "measured");
  return chart;
}

}  // namespace wattlap
