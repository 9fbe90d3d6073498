#include "round/round_report.hpp"

#include "report/warnings.hpp"

namespace wattlap {
namespace {

void describe_source(const Source& source, Report& report) {
  report.source = source.name();
  const auto witnessed = source.witness_result();
  if (!witnessed) return;
  report.witness = {std::string(witnessed->source), witnessed->readings,
                    witnessed->readings > 0 ? std::optional(!witnessed->difference) : std::nullopt};
  if (const auto notice = witnessed->notice()) add_warning(report, notice->code, {}, notice->message);
}

}  // namespace

void add_recorded(const RoundTally& tally, const StatusTally& status, const Source& source,
                  RoundContext context, Report& report) {
  context.holders = status.holders();
  if (tally.marks.lost_work)
    context.work_caveats.push_back(make_warning(Warn::mark_refused, {}, "a mark's counts were refused"));
  report.aborted = context.checkpoint;
  describe_source(source, report);
  summarise(tally, context, report);
  status.add_to(report);
  if (const auto& why = tally.marks.last_refusal)
    add_warning(report, Warn::mark_refused, {}, "a mark was refused: " + *why);
}

}  // namespace wattlap
