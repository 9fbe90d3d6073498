#include "control/sweep.hpp"

#include <unistd.h>

#include <filesystem>
#include <memory>

#include "analysis/comparison.hpp"
#include "analysis/inputs.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/control_options.hpp"
#include "cli/part_options.hpp"
#include "cli/recommend_options.hpp"
#include "cli/result_output.hpp"
#include "cli/round_options.hpp"
#include "launch/job_step.hpp"
#include "launch/provenance.hpp"
#include "render/comparison_pictures.hpp"
#include "render/comparison_view.hpp"
#include "render/recommendation_view.hpp"

namespace wattlap::cli {
namespace {

struct SweepSettings {
  SweepOptions sweep;
  ControlFlags control;
  PartFlags parts;
  std::vector<double> caps_w;
  std::vector<double> clocks_mhz;
  RecommendOptions limits;
  bool dry_run = false;
  bool quiet = false;
};

/// One list is swept. A single value in the other is held throughout.
Result<void> choose_what_is_swept(SweepSettings& settings) {
  const auto& caps = settings.caps_w;
  const auto& clocks = settings.clocks_mhz;
  if (caps.empty() && clocks.empty())
    return fail("give the settings to try, with --power-cap or --sclk-limit");
  if (caps.size() > 1 && clocks.size() > 1)
    return fail("sweep --power-cap or --sclk-limit, not both; the other may have one value");
  SweepOptions& sweep = settings.sweep;
  sweep.swept = clocks.size() > caps.size() ? Swept::clock : Swept::power_cap;
  sweep.values = sweep.swept == Swept::clock ? clocks : caps;
  if (!caps.empty()) sweep.control.request.power_cap_w = caps.front();
  if (!clocks.empty()) sweep.control.request.sclk_limit_mhz = clocks.front();
  return {};
}

Result<void> complete_options(SweepSettings& settings, const std::vector<std::string>& command) {
  SweepOptions& sweep = settings.sweep;
  const auto control = set_command(sweep.round, command).and_then([&] { return settings.control.resolve(); });
  if (!control) return failure_of(control);
  sweep.control = *control;
  if (auto chosen = choose_what_is_swept(settings); !chosen) return chosen;
  if (sweep.folder.empty()) return fail("name a folder for the reports, with --output-dir");
  if (sweep.round.cards.pid && !sweep.round.duration)
    return fail("a process ends only once; give --duration for each round");
  if (job_step_of(own_environment(), sweep.folder))
    return fail(
        "several tasks on this node would each sweep its cards; put the launcher inside: wattlap sweep ... "
        "-- srun CMD");
  return {};
}

Result<int> print_plan(const SweepOptions& sweep, const std::vector<PlannedRound>& rounds,
                       const SignalInbox& signals) {
  const auto choice = check_sweep(sweep, signals);
  if (!choice && choice.error().cause != kNoAnswer) return failure_of(choice);
  if (!choice) log::warning("the settings are not checked, because " + choice.error().message);
  std::vector<int> numbers;
  for (const CardRef& card : choice.value_or(CardChoice{}).cards) numbers.push_back(card.number);
  Table table{.columns = {{"Round"}, {"Setting", Table::Align::left}, {"Report", Table::Align::left}}};
  for (const PlannedRound& round : rounds)
    table.rows.push_back({std::to_string(table.rows.size() + 1), round.title,
                          round.report_path() + (round.done ? " (done)" : "")});
  const std::string where =
      choice ? fmt::format(" on {}, through {}", name_cards(numbers), choice->backend->name) : "";
  const std::string what =
      sweep.round.command.empty() ? "" : " of: " + printable(join(without_secrets(sweep.round.command), " "));
  const auto printed =
      print_result(fmt::format("{}{}{}\n{}Nothing was run or changed.\n", counted(rounds.size(), "round"),
                               where, what, to_text(table)));
  if (!printed) return failure_of(printed);
  return kDone;
}

/// The comparison and the recommendation, on stderr and in the folder. Fails if no setting meets the limits.
Result<void> conclude(const SweepSettings& settings, const SweepOutcome& outcome) {
  const std::vector<std::string>& reports = outcome.reports;
  auto rounds = read_summaries(reports);
  if (rounds) rounds->insert(rounds->end(), outcome.not_run.begin(), outcome.not_run.end());
  const auto comparison = rounds.and_then([](const auto& all) { return compare_rounds(all, {}); });
  if (!comparison) return failure_of(comparison);
  Document document = comparison_document(*comparison);
  document.pictures = comparison_pictures(*comparison);
  const auto recommendation = recommend_from_rounds(*rounds, settings.limits, settings.sweep.swept);
  if (recommendation) {
    for (std::string& sentence : recommendation_sentences(*recommendation))
      document.verdict.push_back(std::move(sentence));
    for (const Warning& warning : recommendation->warnings) {
      if (std::count(document.warnings.begin(), document.warnings.end(), warning.message) == 0)
        document.warnings.push_back(warning.message);
    }
  }
  if (!log::quiet()) const auto ignored = write_all(STDERR_FILENO, '\n' + to_text(document));

  const std::filesystem::path folder = expand_path(settings.sweep.folder);
  if (auto written = write_result_file(folder / "sweep.html", to_html(document), reports); !written)
    return written;
  log::note("wrote " + (folder / "sweep.html").string());
  return recommendation.and_then([&](const Recommendation& found) {
    const auto written =
        write_result_file(folder / "recommendation.json", recommendation_json(found), reports);
    return written && found.outcome == Recommendation::Outcome::none_meets_limits
               ? fail("no setting meets the limits")
               : written;
  });
}

Result<int> sweep(SweepSettings& settings, const std::vector<std::string>& command) {
  const auto rounds =
      complete_options(settings, command).and_then([&] { return plan_sweep(settings.sweep); });
  if (!rounds) return failure_of(rounds);
  log::set_quiet(settings.quiet);
  const SignalInbox signals;
  if (settings.dry_run) return print_plan(settings.sweep, *rounds, signals);

  const OptionalParts optional(settings.parts, signals);
  settings.sweep.other_parts = optional.list();
  const auto outcome = run_sweep(settings.sweep, *rounds, signals);

  if (!outcome) return failure_of(outcome);
  if (outcome->stopped_by) {
    log::warning(signal_name(*outcome->stopped_by) + " ended the sweep; run it again with --resume to go on");
    die_by_signal(*outcome->stopped_by);
  }
  const Result<void> concluded = outcome->reports.empty() ? Result<void>() : conclude(settings, *outcome);
  if (!concluded) log::error(concluded.error().message);
  if (outcome->failures.empty()) return concluded ? kDone : kFailed;
  log::error(fmt::format("the sweep had {}, the first of them: {}",
                         counted(outcome->failures.size(), "failure"), outcome->failures.front()));
  return kFailed;
}

std::vector<Option> sweep_options(SweepSettings& settings) {
  SweepOptions& sweep = settings.sweep;
  const auto list_of = [](const char* unit) {
    return [unit](const std::string& text) { return parse_setting_list(text, unit); };
  };
  const std::vector<Option> own{
      {"--power-cap", "LIST", "The caps to try: 700,1000 or 700:1400:100",
       store(settings.caps_w, list_of("W"))},
      {"--sclk-limit", "LIST", "Or the clock limits to try", store(settings.clocks_mhz, list_of("MHz"))},
      {"--output-dir", "DIR", "For a report from each round, and the page", store(sweep.folder)},
      {"--repeat", "N", "Rounds at each setting, interleaved. Default: 1", store(sweep.repeats, parse_count)},
      {"--settle", "DURATION", "Wait this long after each change. Default: 0",
       store(sweep.settle, parse_wait)},
      switch_option("--resume", "Run only the rounds that have no good report yet", sweep.resume),
      switch_option("--dry-run", "Check the settings and print the plan", settings.dry_run)};
  return joined(joined(joined(own, recommend_options(settings.limits)),
                       joined(control_options(settings.control), settings.parts.options())),
                round_options(sweep.round, settings.quiet, settings.parts.health.socket));
}

}  // namespace

CommandSpec sweep_command() {
  const auto settings = std::make_shared<SweepSettings>();
  return {
      .name = "sweep",
      .group = kSettingsGroup,
      .summary = "A round for each power cap or clock limit, and the best of them",
      .examples =
          "  wattlap sweep --sudo --power-cap 700:1400:100 --repeat 3 --output-dir caps -- ./benchmark.sh",
      .operands = {"CMD", "The command and its arguments, after --", true},
      .options = sweep_options(*settings),
      .also_reads = "run",
      .run = [settings](const std::vector<std::string>& command) { return sweep(*settings, command); }};
}

}  // namespace wattlap::cli
