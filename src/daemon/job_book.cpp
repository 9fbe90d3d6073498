#include "daemon/job_book.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "daemon/state_file.hpp"
#include "report/warnings.hpp"
#include "report/writer.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostOpenJobs = 1000;
constexpr std::ptrdiff_t kMostOpenJobsOfUser = 256;

std::map<int, std::string> addresses_of(const Scope& scope) {
  std::map<int, std::string> addresses;
  for (const Card& card : scope.cards)
    addresses[card.number()] = card.carrier().address ? card.carrier().address->text() : "";
  return addresses;
}

/// A job never fails for want of a disk. Its client is told what is at risk.
JobShelf::Then answering(Answer answer, nlohmann::json reply = nlohmann::json::object()) {
  return [answer = std::move(answer), reply = std::move(reply)](const Result<void>& saved) mutable {
    if (!saved) reply["warning"] = "this will not outlast the daemon: " + saved.error().message;
    answer(reply);
  };
}

}  // namespace

Result<void> JobBook::load() {
  const auto logs = shelf_.load();
  if (!logs) return failure_of(logs);
  for (const auto& [serial, file] : *logs) {
    if (auto resumed = resume(serial, file); !resumed) return resumed;
  }
  settle_all();
  return {};
}

Result<void> JobBook::resume(JobShelf::Serial serial, const std::string& file) {
  const StateFolder& folder = shelf_.folder();
  const auto text = folder.read(file, kLargestStateFile);
  if (!text) return failure_of(text);
  const auto log = parse_job_log(text->value_or(""), folder.path_of(file));
  if (!log && log.error().cause == std::errc::not_supported) return failure_of(log);
  if (!log || open_.contains(log->start.spec.id))
    return set_aside(folder, file, log ? "another open job has its id" : log.error().message);

  const JobStart& start = log->start;
  const auto scope = start.spec.cards.resolve(cards_);
  const bool rebooted = start.clocks.boot_id != read_clocks().boot_id;
  if (rebooted || !scope || addresses_of(*scope) != start.addresses) {
    const std::string why = rebooted ? "the node was rebooted during the job"
                                     : "its cards were not the same when the daemon was restarted";
    log::warning(fmt::format("job {} is closed, because {}", start.spec.id, why));
    shelf_.put(serial, start.spec.owner, Job::abandoned(start, interval_, why), nullptr);
    return {};
  }
  if (log->whole_bytes < (*text)->size()) {
    if (auto mended = folder.write(file, (*text)->substr(0, log->whole_bytes)); !mended) return mended;
  }
  open_.try_emplace(start.spec.id, serial, start, *scope).first->second.job.resume(*log, source_.name());
  log::warning(fmt::format("job {} was open across a restart; it goes on, without its earlier samples",
                           start.spec.id));
  return {};
}

Result<void> JobBook::check_owner(const std::string& id, const Caller& caller) const {
  const JobSummary* finished = shelf_.find(id);
  if (!open_.contains(id) && finished == nullptr)
    return fail("there is no job '{}'; see 'wattlap job list'", id);
  const uid_t owner = open_.contains(id) ? open_.at(id).job.start().spec.owner : finished->owner;
  return caller.user == owner
             ? Result<void>()
             : caller.must_be_admin(fmt::format("change job '{}', besides its owner (user {})", id, owner));
}

Result<void> JobBook::check_room(const Caller& caller) const {
  const auto own = std::count_if(open_.begin(), open_.end(), [&](const auto& entry) {
    return entry.second.job.start().spec.owner == caller.user;
  });
  if (!caller.is_admin && own >= kMostOpenJobsOfUser)
    return fail("one user may have {} open jobs at most; stop some", kMostOpenJobsOfUser);
  if (open_.size() >= kMostOpenJobs)
    return fail("there may be {} open jobs at most; stop some", kMostOpenJobs);
  return {};
}

Result<void> JobBook::start(const JobSpec& spec, bool replace, const Caller& caller, const Answer& answer) {
  if (auto fits = check_name(spec.id, "a job's id").and_then([&] { return check_room(caller); }); !fits)
    return fits;
  if (spec.owner != caller.user && !caller.is_admin)
    return caller.must_be_admin("start a job for another user");
  const auto scope = spec.cards.resolve(cards_);
  if (!scope) return failure_of(scope);
  if (open_.contains(spec.id) || shelf_.find(spec.id) != nullptr) {
    if (!replace)
      return fail("there is a job '{}' already; choose another id, or add --replace to drop that one",
                  spec.id);
    if (auto removed = remove(spec.id, caller, [](const auto& /*reply*/) {}); !removed) return removed;
  }
  Open& open =
      open_
          .try_emplace(spec.id, shelf_.next_serial(),
                       JobStart{spec, read_clocks(), std::string(source_.name()), addresses_of(*scope)},
                       *scope)
          .first->second;
  if (spec.health) open.health_at_start = health_.observe();
  const Ticket ticket = open.job.begin(!source_hung_);
  feed_.want_processes(true);
  feed_.want_errors();
  wait_for(open, ticket, answer);
  return {};
}

Result<void> JobBook::mark(const std::string& id, const Mark& mark, const Caller& caller,
                           const Answer& answer) {
  if (auto allowed = check_owner(id, caller); !allowed) return allowed;
  if (!open_.contains(id) || open_.at(id).job.is_ending()) return fail("job '{}' has been stopped", id);
  Open& open = open_.at(id);
  return open.job.mark(mark, mark.wait && !source_hung_).map([&](Ticket ticket) {
    wait_for(open, mark.wait ? ticket : 0, answer);
  });
}

void JobBook::read_cpu() {
  if (!cpu_.rapl()) return;
  const CpuReading reading = cpu_.read();
  for (auto& [id, open] : open_) open.job.add_cpu_reading(reading, cpu_.rapl()->has_dram());
}

/// A hung source costs jobs one query timeout, and not one each.
void JobBook::wait_for(Open& open, Ticket ticket, const Answer& answer) {
  read_cpu();
  if (open.job.needs_edge()) feed_.want_edge();
  open.waiters.push_back({source_hung_ ? 0 : ticket, answer});
  settle(open);
}

Result<void> JobBook::stop(const std::string& id, std::optional<int> exit_code, const Caller& caller,
                           const Answer& answer) {
  if (auto allowed = check_owner(id, caller); !allowed) return allowed;
  // Stopping twice is harmless, and so a client that lost the first answer can ask again.
  if (!open_.contains(id))
    return report_text(id).map([&](const std::string& text) {
      answer(nlohmann::json{{"report", text}, {"warning", "it had been stopped already"}});
    });
  Open& open = open_.at(id);
  open.last = open.job.end(exit_code);
  read_cpu();
  open.stoppers.push_back(answer);
  if (open.job.needs_edge()) feed_.want_edge();
  feed_.want_errors();
  return {};
}

Result<void> JobBook::remove(const std::string& id, const Caller& caller, const Answer& answer) {
  if (auto allowed = check_owner(id, caller); !allowed) return allowed;
  const auto open = open_.extract(id);
  if (!open) {
    shelf_.remove(id, answering(answer));
    return {};
  }
  const auto gone = fail("job '{}' was removed meanwhile", id);
  for (const Waiter& waiter : open.mapped().waiters) waiter.answer(gone);
  for (const Answer& stopper : open.mapped().stoppers) stopper(gone);
  shelf_.drop_log(open.mapped().serial, answering(answer));
  return {};
}

Result<std::string> JobBook::report_text(const std::string& id) const {
  if (open_.contains(id)) return to_json_text(report_of(open_.at(id)));
  if (shelf_.find(id) == nullptr) return fail("there is no job '{}'; see 'wattlap job list'", id);
  return shelf_.report_text(id);
}

std::vector<JobSummary> JobBook::list_open() const {
  std::vector<JobSummary> summaries;
  for (const auto& [id, open] : open_) {
    const JobStart& start = open.job.start();
    JobSummary& summary = summaries.emplace_back(JobSummary{
        id, start.spec.owner, "open", {}, round_to(static_cast<double>(start.clocks.realtime_ns) / 1e9, 6)});
    for (const auto& entry : start.addresses) summary.gpus.push_back(entry.first);
  }
  return summaries;
}

void JobBook::end_those_older_than(Duration age) {
  for (auto& [id, open] : open_) {
    if (open.last ||
        Clock::now().time_since_epoch() - std::chrono::nanoseconds(open.job.start().clocks.monotonic_ns) <
            age)
      continue;
    log::warning(fmt::format("job {} is closed, because nobody stopped it within --longest-job", id));
    open.expired = true;
    open.last = open.job.end(std::nullopt);
    feed_.want_edge();
    feed_.want_errors();
  }
}

void JobBook::on_sample(const Result<void>& outcome, const Sample& sample, bool extra) {
  if (!extra) read_cpu();
  for (auto& [id, open] : open_) {
    if (!extra || open.job.has_young_window(sample)) open.job.add_sample(outcome, sample);
  }
}

void JobBook::on_edge(const EdgeRead& edge, Instant asked) {
  read_cpu();
  source_hung_ = edge.timed_out || (source_hung_ && edge.counters.empty());
  const auto opens_window = [](const auto& entry) {
    return entry.second.job.needs_edge() && entry.second.job.phase() == Phase::measured;
  };
  // A tool's samples are not hurried, unless for the only job.
  if ((source_.is_direct() || open_.size() == 1) && std::any_of(open_.begin(), open_.end(), opens_window))
    feed_.note_window_opened();
  for (auto& entry : open_) entry.second.job.add_edge(edge, asked);
  settle_all();
}

void JobBook::on_status(const Status& status, bool with_errors, Instant asked) {
  for (auto& entry : open_) entry.second.job.add_status(status, with_errors, asked);
  settle_all();
}

void JobBook::settle_all() {
  for (auto entry = open_.begin(); entry != open_.end();)
    entry = settle(entry->second) ? open_.erase(entry) : std::next(entry);
  feed_.want_processes(!open_.empty());
}

Report JobBook::report_of(const Open& open) const {
  Report report = open.job.report(source_, interval_);
  if (open.expired) {
    report.aborted = true;
    add_warning(report, "aborted", {}, "nobody stopped the job, so the figures may cover more than its work");
  }
  if (!open.job.start().spec.health) return report;
  const auto& before = open.health_at_start;
  HealthReport health = judge_health(before ? &*before : nullptr, health_.observe());
  if (before) keep_incidents(judge_health(nullptr, *before), health);
  add_health(narrowed_to(health, open.job.scope()), report);
  return report;
}

/// Saves what is new, and answers whoever has waited long enough. True once the job is on the shelf.
bool JobBook::settle(Open& open) {
  const auto waiting = std::stable_partition(
      open.waiters.begin(), open.waiters.end(),
      [&](const Waiter& waiter) { return waiter.ticket == 0 || open.job.complete(waiter.ticket); });
  const bool done = open.last && open.job.complete(*open.last);
  // What a client is still waiting for goes to the disk in one write.
  if (waiting != open.waiters.begin() || open.waiters.empty()) {
    std::vector<JobShelf::Then> answers;
    for (auto waiter = open.waiters.begin(); waiter != waiting; ++waiter)
      answers.push_back(answering(waiter->answer));
    open.waiters.erase(open.waiters.begin(), waiting);
    if (std::string lines = open.job.take_log(); !lines.empty() || !answers.empty()) {
      shelf_.append_to_log(open.serial, std::move(lines), [answers](const Result<void>& saved) {
        for (const JobShelf::Then& answer : answers) answer(saved);
      });
    }
  }
  if (!done) return false;
  const Report report = report_of(open);
  shelf_.put(open.serial, open.job.start().spec.owner, report,
             [stoppers = open.stoppers, text = to_json_text(report)](const Result<void>& saved) {
               for (const Answer& stopper : stoppers) answering(stopper, {{"report", text}})(saved);
             });
  return true;
}

}  // namespace wattlap
