#include "inspect/settings_findings.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "device/sources.hpp"
#include "guardian/journal.hpp"

namespace wattlap {

void add_ranges(const SourceOptions& options, SourceFindings& source) {
  std::vector<CardRef> refs;
  std::vector<CardFindings*> asked;
  for (CardFindings& each : source.cards) {
    const auto ref = CardRef::of(each.card);
    // One that gave neither may be suspended, and these reads would wake it.
    if (!ref || (!each.sample.power_w && each.sample.sclk.dies_read == 0)) continue;
    refs.push_back(*ref);
    asked.push_back(&each);
  }
  const auto controls = source.backend->make_controls(options);
  if (!controls) return;
  auto card = asked.begin();
  for (const Result<CardState>& read : (*controls)->read(refs, Topics::all())) {
    const CardState state = read.value_or(CardState{});
    (*card)->power_cap_range_w = state.power_cap_w;
    (*card++)->sclk_range_mhz = state.sclk_mhz;
  }
}

void look_for_journals(const std::string& state_dir, std::vector<Problem>& problems) {
  const std::size_t count = journals_in(list_folder(state_dir)).size();
  if (count == 0) return;
  problems.push_back({fmt::format("wattlap has changed the settings of {}, and has not put them back yet",
                                  counted(count, "card")),
                      "unless a round is running now, run 'wattlap restore'"});
}

}  // namespace wattlap
