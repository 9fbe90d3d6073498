#include "daemon/jobs/job.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "device/backend.hpp"
#include "report/warnings.hpp"
#include "report/writer.hpp"
#include "round/round_report.hpp"
#include "support/random_card.hpp"

namespace wattlap {
namespace {

const Scope one_card{.cards = {{.partitions = {{.number = 0}}}}, .named = true};
constexpr Duration kSampledEvery = std::chrono::milliseconds(100);

Instant at_ms(int ms) {
  return at(ms / 1e3);
}

std::int64_t ns_at(int ms) {
  return std::chrono::nanoseconds(at_ms(ms).time_since_epoch()).count();
}

/// A report takes only its name. It is never started.
const Source& unread_source() {
  static const auto source = backends().back()->make_source({});
  return *source;
}

/// Plays a card's history to a job, as the daemon would, and keeps the job's file.
class PlayedJob {
 public:
  explicit PlayedJob(ModelCard card) : card_(std::move(card)) {
    open({.spec = {.id = "a", .recording = {.require_marks = true}},
          .clocks = {.monotonic_ns = ns_at(0)},
          .source = std::string(unread_source().name())});
    job_->begin();
    job_->add_status({}, true, at_ms(0));
  }

  void sample_until(int ms) {
    for (; sampled_ms_ + 10 < ms; sampled_ms_ += 10) job_->add_sample({}, card_.sample(sampled_ms_ + 10));
  }

  Result<Job::Wait> mark(int ms, const Mark& mark, bool can_leave_marks = true) {
    sample_until(ms);
    auto wait = job_->mark({"a", mark}, can_leave_marks, at_ms(ms));
    job_->add_edge(card_.edge(ms), at_ms(ms), at_ms(ms));
    return wait;
  }

  void save(int ms) {
    sample_until(ms);
    job_->take_log();
    file = log_text(job_->save(unread_source().name(), at_ms(ms)));
  }

  /// The daemon dies, and the next one starts at `back_ms` and finds these marks.
  void crash(int back_ms, const std::vector<SentMark>& missed = {}, bool marks_could_be_left = true) {
    JobLog log = parse_job_log(file += job_->take_log()).value();
    open(log.start);
    job_->resume(std::move(log), unread_source().name(), marks_could_be_left, at_ms(back_ms));
    file = log_text(job_->save(unread_source().name(), at_ms(back_ms)));
    for (const SentMark& sent : missed) job_->take_missed(sent, at_ms(back_ms));
    job_->add_edge(card_.edge(back_ms), at_ms(back_ms), at_ms(back_ms));
    sampled_ms_ = back_ms;
  }

  Report stop(int ms) {
    sample_until(ms);
    job_->end(0, at_ms(ms));
    job_->add_edge(card_.edge(ms), at_ms(ms), at_ms(ms));
    job_->add_status({}, true, at_ms(ms));
    return job_->report(unread_source(), kSampledEvery, at_ms(ms));
  }

  Job& job() { return *job_; }

  std::string file;

 private:
  void open(const JobStart& start) {
    job_ = std::make_unique<Job>(start, one_card, std::chrono::seconds(10));
  }

  ModelCard card_;
  std::unique_ptr<Job> job_;
  int sampled_ms_ = 0;
};

using TimedMarks = std::vector<std::pair<int, Mark>>;

TimedMarks random_marks() {
  TimedMarks marks;
  for (int ms = 0, left = pick(1, 7); left > 0; --left) {
    Mark mark{.phase = one_in(2) ? Phase::measured : static_cast<Phase>(pick(0, 4)), .wait = !one_in(4)};
    if (one_in(2)) mark.work[one_in(2) ? "input" : "output"] = pick(1, 5000);
    if (one_in(3)) mark.window_name = one_in(2) ? "prefill" : "decode";
    if (one_in(3)) mark.rank = {"LOCAL_RANK", pick(0, 2)};
    marks.emplace_back(ms += 10 * pick(1, 60) + 5, mark);
  }
  return marks;
}

/// A wrapped round's state, told the same. At `reload_before`, it goes through a job's file and back.
Report report_of_run(const ModelCard& card, const TimedMarks& marks, int end_ms,
                     std::size_t reload_before = SIZE_MAX) {
  auto round = std::make_unique<RoundState>(RoundState::Settings{.starts_in_boot = true});
  round->begin(at_ms(0), std::nullopt);
  int sampled_ms = 0;
  for (std::size_t index = 0; index <= marks.size(); ++index) {
    const int ms = index < marks.size() ? marks[index].first : end_ms;
    for (; sampled_ms + 10 < ms; sampled_ms += 10) round->add_sample(card.sample(sampled_ms + 10));
    if (index == reload_before) {
      const std::string text = log_text({.progress = JobProgress{.round = round->progress()}});
      round = std::make_unique<RoundState>(RoundState::Settings{});
      round->restore(parse_job_log(text).value().progress->round);
    }
    index < marks.size() ? void(round->take(marks[index].second, at_ms(ms)))
                         : void(round->enter({.at = at_ms(ms)}));
    if (round->edge_wanted()) round->add_edge(card.edge(ms), at_ms(ms), at_ms(ms));
  }
  Report report;
  add_recorded(round->tally(at_ms(end_ms)), {}, unread_source(),
               {.scope = one_card, .started = at_ms(0), .interval = kSampledEvery}, report);
  return report;
}

std::string figures_of(const Report& report) {
  Report figures;
  figures.per_gpu = report.per_gpu;
  figures.windows = report.windows;
  figures.phases = report.phases;
  figures.work = report.work;
  figures.joules_per = report.joules_per;
  figures.energy_j = report.energy_j;
  figures.measured_sec = report.measured_sec;
  for (const Warning& warning : report.warnings) figures.warnings.push_back({warning.code});
  return to_json_text(figures);
}

void a_job_has_a_runs_figures() {
  const TimedMarks marks = random_marks();
  const int end_ms = marks.back().first + 305;
  bool has_fault = false;
  const ModelCard card = random_card(end_ms + 10, has_fault);
  PlayedJob job(card);
  for (const auto& [ms, mark] : marks) job.mark(ms, mark).value();
  const std::string of_run = figures_of(report_of_run(card, marks, end_ms));
  RC_ASSERT(figures_of(job.stop(end_ms)) == of_run);
  const auto reload_before = static_cast<std::size_t>(pick(0, static_cast<int>(marks.size())));
  RC_ASSERT(figures_of(report_of_run(card, marks, end_ms, reload_before)) == of_run);
}

TEST(JobProperty, TheSameMarksGiveARunsFiguresAndSavingLosesNothing) {
  check_property(a_job_has_a_runs_figures, 40);
}

PlayedJob measuring_job(int length_ms) {
  PlayedJob job(ModelCard().run(length_ms, ModelCard::kCapW));
  job.mark(5, {.phase = Phase::measured}).value();
  return job;
}

TEST(Job, WindowsFromBeforeARestartKeepAllTheirFigures) {
  PlayedJob job = measuring_job(9000);
  job.mark(2005, {.phase = Phase::finished, .work = {{"tokens", 100}}}).value();
  job.save(2500);
  job.crash(8000);
  const Report report = job.stop(8500);
  EXPECT_NEAR(report.joules_per.at("tokens").value(), 14, 0.05);
  EXPECT_EQ(report.per_gpu.at(0).sclk_mean_mhz, 1000);
  EXPECT_EQ(report.per_gpu.at(0).samples, 200);
  EXPECT_EQ(report.max_power_w, 700);
}

TEST(Job, AnOutageInsideAWindowCostsTheSampledFiguresOnlyIfItIsLong) {
  for (const int outage_ms : {100, 3000}) {
    PlayedJob job = measuring_job(10'000);
    job.save(4000);
    job.crash(4000 + outage_ms);
    const Report report = job.stop(9005);
    EXPECT_NEAR(report.energy_j.value(), 6300, 5);
    EXPECT_NEAR(report.avg_power_w.value(), 700, 1);
    EXPECT_EQ(report.per_gpu.at(0).sclk_mean_mhz, outage_ms == 100 ? Figure(1000) : std::nullopt);
  }
}

TEST(Job, AMarkThatFoundNoDaemonTakesItsPlaceOnce) {
  PlayedJob job = measuring_job(9000);
  const SentMark closing{
      "a", {.phase = Phase::finished, .work = {{"tokens", 100}}}, ns_at(1005), ns_at(1405), 7};
  job.crash(3000, {closing, closing});
  job.crash(4000, {closing});
  const Report report = job.stop(8000);
  EXPECT_EQ(report.measured_sec, 1);
  EXPECT_EQ(report.work.at("tokens"), 100);
  EXPECT_NEAR(report.energy_j.value_or(700), 700, 21);
}

TEST(Job, AMarkThatCannotTakeItsPlaceLeavesNoFigure) {
  PlayedJob late = measuring_job(9000);
  late.sample_until(3000);
  late.job().take_missed({"a", {.phase = Phase::finished}, ns_at(1005), ns_at(1005)}, at_ms(3000));
  PlayedJob lost = measuring_job(9000);
  lost.mark(505, {.phase = Phase::measured}, false).value();
  lost.crash(3000);
  PlayedJob first_lost = measuring_job(9000);
  first_lost.crash(3000);
  first_lost.mark(5005, {.phase = Phase::finished}, false).value();
  PlayedJob unreachable = measuring_job(9000);
  unreachable.crash(3000, {}, false);
  for (const Report& report :
       {late.stop(8000), lost.stop(8000), first_lost.stop(8000), unreachable.stop(8000)}) {
    EXPECT_EQ(report.energy_j, std::nullopt);
    EXPECT_TRUE(has_warning(report, Warn::marks_lost));
  }
}

TEST(Job, AWindowOpensWhenItsSenderGaveUpWaiting) {
  PlayedJob job(ModelCard().run(9000, ModelCard::kCapW));
  job.crash(3000, {{"a", {.phase = Phase::measured}, ns_at(500), ns_at(2000)}});
  EXPECT_EQ(job.stop(8000).measured_sec, 6);
}

TEST(Job, LateWorkOutsideAnyWindowLeavesNoFigureForEachUnit) {
  PlayedJob job = measuring_job(4000);
  Mark closing{.phase = Phase::finished, .work = {{"tokens", 100}}};
  job.mark(2005, closing).value();
  closing.rank = {"LOCAL_RANK", 1};
  job.job().take_missed({"a", closing, ns_at(2055), ns_at(2055)}, at_ms(3000));
  const Report report = job.stop(3000);
  EXPECT_EQ(report.joules_per.at("tokens"), std::nullopt);
  EXPECT_NEAR(report.energy_j.value(), 1400, 5);
}

TEST(Job, ALoadThatDipsDuringAnOutageDoesNotCostTheCountersEnergy) {
  const ModelCard card =
      ModelCard().run(3000, ModelCard::kCapW).run(1000, ModelCard::kIdleW).run(4100, ModelCard::kCapW);
  PlayedJob job(card);
  job.mark(5, {.phase = Phase::measured}).value();
  job.save(2500);
  job.crash(4500);
  EXPECT_NEAR(job.stop(8005).energy_j.value(), card.joules(5, 8005), 5);
}

TEST(Job, AnOutageInOneWindowLeavesAnothersClockAlone) {
  PlayedJob job = measuring_job(9000);
  job.mark(2005, {.phase = Phase::measured}).value();
  job.save(3000);
  job.crash(7000);
  const Report report = job.stop(8005);
  EXPECT_EQ(report.windows.at(0).sclk_mean_mhz, 1000);
  EXPECT_EQ(report.windows.at(1).sclk_mean_mhz, std::nullopt);
}

TEST(Job, EveryMarksWorkCountsHoweverManyThereAre) {
  PlayedJob job = measuring_job(2000);
  for (int left = 10'500; left > 0; --left)
    job.mark(1000, {.work = {{"steps", 1}}, .rank = {{"LOCAL_RANK", 1}}}).value();
  job.save(1000);
  job.crash(1000);
  EXPECT_EQ(job.stop(1500).work.at("steps"), 10'500);
}

TEST(Job, WorkPastTheLimitOfKindsLeavesNoFigureForEachUnit) {
  PlayedJob job = measuring_job(2000);
  Mark closing{.phase = Phase::finished};
  for (int kind = 0; kind < 100; ++kind) closing.work[std::to_string(kind)] = 1;
  job.mark(1005, closing).value();
  EXPECT_FALSE(job.mark(1105, {.phase = Phase::finished, .work = {{"one more", 1}}}));
  job.crash(1200);
  const Report report = job.stop(1500);
  EXPECT_EQ(report.joules_per.at("0"), std::nullopt);
  EXPECT_TRUE(has_warning(report, Warn::mark_refused));
}

TEST(JobLog, DamageToWhatWasGatheredIsFoundOut) {
  PlayedJob job = measuring_job(1000);
  job.save(500);
  ASSERT_TRUE(parse_job_log(job.file + R"({"event":{"ki)"));
  job.file.replace(job.file.find("700.0"), 1, "9");
  EXPECT_THAT(parse_job_log(job.file).error().message, testing::HasSubstr("damaged"));
}

}  // namespace
}  // namespace wattlap
