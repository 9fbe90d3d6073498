#include "daemon/jobs/open_jobs.hpp"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/log.hpp"
#include "base/numbers.hpp"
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

/// Only the folders of these two are read for a job.
bool may_leave_marks(uid_t user, const Job& job) {
  return user == job.start().spec.owner || user == geteuid();
}

std::vector<MissedMarks::Found> read_folders(const MissedMarks& missed, const std::set<uid_t>& users) {
  std::vector<MissedMarks::Found> folders;
  folders.reserve(users.size());
  for (const uid_t user : users) folders.push_back(missed.read(user));
  return folders;
}

}  // namespace

OpenJobs::~OpenJobs() {
  for (auto& [id, open] : open_) {
    if (open.job.save_due() != Instant::max()) save(open);
  }
}

void OpenJobs::load() {
  for (auto& [serial, log] : node_.store.load()) resume(serial, std::move(log));
  std::set<uid_t> users{geteuid()};
  for (const auto& entry : open_) users.insert(entry.second.job.start().spec.owner);
  take_missed_marks(read_folders(missed_marks_, users));
}

void OpenJobs::resume(JobStore::Serial serial, JobLog log) {
  const JobStart start = log.start;
  if (open_.contains(start.spec.id)) return node_.store.set_log_aside(serial, "another open job has its id");
  const auto scope = start.spec.cards.resolve(node_.cards);
  const bool rebooted = start.clocks.boot_id != read_clocks().boot_id;
  if (rebooted || !scope || addresses_of(*scope) != start.addresses) {
    const std::string why = rebooted ? "the node was rebooted during the job"
                                     : "its cards were not the same when the daemon was restarted";
    log::warning(fmt::format("job {} is closed, because {}", start.spec.id, why));
    return node_.store.put(serial, start.spec.owner, Job::abandoned(start, node_.interval, why), nullptr);
  }
  Open& open =
      open_.try_emplace(start.spec.id, serial, start, *scope, node_.source_options.query_timeout, false)
          .first->second;
  open.job.resume(std::move(log), node_.source.name(), missed_marks_.was_reachable(), Clock::now());
  missed_marks_.make_folder_for(start.spec.owner);
  save(open, true);
  log::warning(fmt::format("job {} was open across a restart, and goes on", start.spec.id));
}

void OpenJobs::flush_log(Open& open) {
  if (std::string lines = open.job.take_log(); !lines.empty())
    node_.store.append_to_log(open.serial, std::move(lines), nullptr);
}

void OpenJobs::save(Open& open, bool must_replace) {
  // The old log stays whole, in case the disk refuses the new one.
  flush_log(open);
  node_.store.rewrite_log(open.serial, open.job.save(node_.source.name(), Clock::now()), must_replace);
}

void OpenJobs::take_missed_marks(const std::vector<MissedMarks::Found>& folders) {
  std::multimap<std::int64_t, std::pair<Open*, const SentMark*>> in_order;
  std::vector<std::string> files;
  for (const MissedMarks::Found& folder : folders) {
    files.insert(files.end(), folder.files.begin(), folder.files.end());
    for (const SentMark& sent : folder.marks) {
      if (const auto open = open_.find(sent.job);
          open != open_.end() && may_leave_marks(folder.user, open->second.job))
        in_order.emplace(sent.gave_up_ns, std::pair(&open->second, &sent));
    }
    if (!folder.some_unread) continue;
    log::warning(fmt::format("a mark that user {} left cannot be read, so their jobs' figures may be null",
                             folder.user));
    for (auto& [id, open] : open_) {
      if (may_leave_marks(folder.user, open.job)) open.job.note_unread_mark();
    }
  }
  for (const auto& entry : in_order) entry.second.first->job.take_missed(*entry.second.second, Clock::now());
  if (!files.empty()) {
    for (auto& entry : open_) flush_log(entry.second);
    // In the store's turn, so only once the logs have them.
    node_.store.post([files = std::move(files)] {
      for (const std::string& file : files) std::remove(file.c_str());
    });
    want_edge();
  }
  settle_all();
}

Result<void> OpenJobs::check_owner(const std::string& id, const Caller& caller) const {
  const JobSummary* finished = node_.store.find(id);
  if (!open_.contains(id) && finished == nullptr)
    return fail("there is no job '{}'; see 'wattlap job list'", id);
  const uid_t owner = open_.contains(id) ? open_.at(id).job.start().spec.owner : finished->owner;
  return caller.user == owner
             ? Result<void>()
             : caller.must_be_admin(fmt::format("change job '{}', besides its owner (user {})", id, owner));
}

Result<void> OpenJobs::check_room(const Caller& caller) const {
  const auto own = std::count_if(open_.begin(), open_.end(), [&](const auto& entry) {
    return entry.second.job.start().spec.owner == caller.user;
  });
  if (!caller.is_admin && own >= kMostOpenJobsOfUser)
    return fail("one user may have {} open jobs at most; stop some", kMostOpenJobsOfUser);
  if (open_.size() >= kMostOpenJobs)
    return fail("there may be {} open jobs at most; stop some", kMostOpenJobs);
  return {};
}

Result<void> OpenJobs::start(const JobSpec& spec, bool replace, const Caller& caller, const Answer& answer) {
  if (auto fits = check_name(spec.id, "a job's id").and_then([&] { return check_room(caller); }); !fits)
    return fits;
  if (spec.owner != caller.user && !caller.is_admin)
    return caller.must_be_admin("start a job for another user");
  const auto scope = spec.cards.resolve(node_.cards);
  if (!scope) return failure_of(scope);
  if (open_.contains(spec.id) || node_.store.find(spec.id) != nullptr) {
    if (!replace)
      return fail("there is a job '{}' already; choose another id, or add --replace to drop that one",
                  spec.id);
    if (auto removed = remove(spec.id, caller, [](const auto& /*reply*/) {}); !removed) return removed;
  }
  Open& open =
      open_
          .try_emplace(spec.id, node_.store.next_serial(),
                       JobStart{spec, read_clocks(), std::string(node_.source.name()), addresses_of(*scope)},
                       *scope, node_.source_options.query_timeout, source_hung_)
          .first->second;
  if (spec.health) open.health_at_start = node_.health.observe();
  node_.store.post([missed = missed_marks_, owner = spec.owner] { missed.make_folder_for(owner); });
  const Job::Wait wait = open.job.begin();
  node_.feed.want_processes(true);
  node_.feed.want_errors();
  wait_for(open, {wait, !source_hung_, answer});
  return {};
}

Result<void> OpenJobs::mark(SentMark sent, bool can_leave_marks, const Caller& caller, const Answer& answer) {
  if (auto allowed = check_owner(sent.job, caller); !allowed) return allowed;
  if (!open_.contains(sent.job) || open_.at(sent.job).job.ended())
    return fail("job '{}' has been stopped", sent.job);
  Open& open = open_.at(sent.job);
  // A hung source costs jobs one query timeout, and not one each.
  sent.mark.wait = sent.mark.wait && !source_hung_;
  const auto wait = open.job.mark(
      sent, can_leave_marks && missed_marks_.is_reachable() && may_leave_marks(caller.user, open.job),
      Clock::now());
  // As in a wrapped round, a mark past a limit does not fail the benchmark. The report says what it cost.
  nlohmann::json reply = nlohmann::json::object();
  if (!wait) reply["warning"] = "the mark was not taken whole: " + wait.error().message;
  wait_for(open, {wait.value_or(Job::Wait{}), false, answer, std::move(reply)});
  return {};
}

void OpenJobs::read_cpu() {
  if (!cpu_.rapl()) return;
  const CpuReading reading = cpu_.read();
  for (auto& [id, open] : open_) open.job.add_cpu_reading(reading, cpu_.rapl()->has_dram());
}

/// One read serves every job. Where any window closes, its counters come first.
void OpenJobs::want_edge() {
  std::optional<Edge> wanted;
  for (const auto& entry : open_) wanted = std::max(wanted, entry.second.job.edge_wanted());
  if (wanted) node_.feed.want_edge(wanted);
}

void OpenJobs::wait_for(Open& open, Waiter waiter) {
  read_cpu();
  if (open.job.edge_wanted()) want_edge();
  open.waiters.push_back(std::move(waiter));
  settle(open);
}

void OpenJobs::end(Open& open, std::optional<int> exit_code) {
  open.job.end(exit_code, Clock::now());
  want_edge();
  read_cpu();
  node_.feed.want_errors();
  // A mark is also left in the folder when the daemon was too busy to take it.
  const auto read = [missed = missed_marks_, owner = open.job.start().spec.owner] {
    return read_folders(missed, {owner, geteuid()});
  };
  node_.mailbox.run_on(marks_reader_, read,
                       [this, id = open.job.start().spec.id, serial = open.serial](const auto& folders) {
                         if (open_.contains(id) && open_.at(id).serial == serial)
                           open_.at(id).missed_marks_read = true;
                         take_missed_marks(folders);
                       });
}

Result<void> OpenJobs::stop(const std::string& id, std::optional<int> exit_code, const Caller& caller,
                            const Answer& answer) {
  if (auto allowed = check_owner(id, caller); !allowed) return allowed;
  // Stopping twice is harmless, and so a client that lost the first answer can ask again.
  if (!open_.contains(id)) {
    node_.store.read_report(id, [answer](const Result<std::string>& text) {
      answer(text.map([](const std::string& report) {
        return nlohmann::json{{"report", report}, {"warning", "it had been stopped already"}};
      }));
    });
    return {};
  }
  open_.at(id).stoppers.push_back(answer);
  end(open_.at(id), exit_code);
  return {};
}

Result<void> OpenJobs::remove(const std::string& id, const Caller& caller, const Answer& answer) {
  if (auto allowed = check_owner(id, caller); !allowed) return allowed;
  const auto open = open_.extract(id);
  if (!open) {
    node_.store.remove(id, answer_once_saved(answer));
    return {};
  }
  const auto gone = fail("job '{}' was removed meanwhile", id);
  for (const Waiter& waiter : open.mapped().waiters) waiter.answer(gone);
  for (const Answer& stopper : open.mapped().stoppers) stopper(gone);
  node_.store.drop_log(open.mapped().serial, answer_once_saved(answer));
  return {};
}

Result<void> OpenJobs::show(const std::string& id, const Answer& answer) {
  if (!open_.contains(id) && node_.store.find(id) == nullptr)
    return fail("there is no job '{}'; see 'wattlap job list'", id);
  const auto send = [answer](const Result<std::string>& text) {
    answer(text.map([](const std::string& report) { return nlohmann::json{{"report", report}}; }));
  };
  open_.contains(id) ? send(to_json_text(report_of(open_.at(id)))) : node_.store.read_report(id, send);
  return {};
}

std::vector<JobSummary> OpenJobs::list_open() const {
  std::vector<JobSummary> summaries;
  for (const auto& [id, open] : open_) {
    const JobStart& start = open.job.start();
    JobSummary& summary =
        summaries.emplace_back(JobSummary{id,
                                          start.spec.owner,
                                          JobState::open,
                                          {},
                                          round_to(static_cast<double>(start.clocks.realtime_ns) / 1e9, 6)});
    for (const auto& entry : start.addresses) summary.gpus.push_back(entry.first);
  }
  return summaries;
}

void OpenJobs::tick() {
  if (open_.empty()) return;
  const Instant now = Clock::now();
  for (auto& [id, open] : open_) {
    if (open.job.ended() || now - open.job.started() < longest_job_) continue;
    log::warning(fmt::format("job {} is closed, because nobody stopped it within --longest-job", id));
    open.expired = true;
    end(open, std::nullopt);
  }
  settle_all();
  if (open_.empty() || node_.store.is_busy()) return;
  // One job each second, so that the cost does not grow with their number.
  const auto due_first = [](const auto& a, const auto& b) {
    return a.second.job.save_due() < b.second.job.save_due();
  };
  if (Open& next = std::min_element(open_.begin(), open_.end(), due_first)->second;
      next.job.save_due() <= now)
    save(next);
}

void OpenJobs::on_sample(const Result<void>& outcome, const Sample& sample) {
  if (!sample.extra) read_cpu();
  for (auto& entry : open_) entry.second.job.add_sample(outcome, sample);
}

void OpenJobs::on_edge(const EdgeRead& edge, Instant asked) {
  read_cpu();
  source_hung_ = edge.timed_out || (source_hung_ && edge.counters.empty());
  const auto opens_window = [](const auto& entry) {
    return entry.second.job.edge_wanted() && entry.second.job.phase() == Phase::measured;
  };
  // With a slow source, sampling starts afresh only if no other job would lose its pace.
  if ((node_.source.backend().is_quick || open_.size() == 1) &&
      std::any_of(open_.begin(), open_.end(), opens_window)) {
    node_.feed.sampler().set_window(Clock::now());
    node_.feed.sampler().restart_ticks();
  }
  const Instant now = Clock::now();
  for (auto& entry : open_) entry.second.job.add_edge(edge, asked, now);
  settle_all();
}

void OpenJobs::on_status(const Status& status, bool with_errors, Instant asked) {
  for (auto& entry : open_) entry.second.job.add_status(status, with_errors, asked);
  settle_all();
}

void OpenJobs::settle_all() {
  for (auto entry = open_.begin(); entry != open_.end();)
    entry = settle(entry->second) ? open_.erase(entry) : std::next(entry);
  node_.feed.want_processes(!open_.empty());
}

Report OpenJobs::report_of(const Open& open) const {
  Report report = open.job.report(node_.source, node_.interval, Clock::now());
  if (open.expired) {
    report.aborted = true;
    add_warning(report, Warn::aborted, {},
                "nobody stopped the job, so the figures may cover more than its work");
  }
  if (!open.job.start().spec.health) return report;
  const auto& before = open.health_at_start;
  HealthReport health = judge_health(before ? &*before : nullptr, node_.health.observe());
  if (before) keep_incidents(judge_health(nullptr, *before), health);
  add_health(narrowed_to(health, open.job.scope()), report);
  return report;
}

/// Saves what is new, and answers whoever has waited long enough. True once the job is in the store.
bool OpenJobs::settle(Open& open) {
  const Instant now = Clock::now();
  std::vector<JobStore::Then> answers;
  std::erase_if(open.waiters, [&](const Waiter& waiter) {
    if (!open.job.wait_is_over(waiter.wait, now) ||
        (waiter.needs_first_errors && !open.job.has_first_errors()))
      return false;
    answers.push_back(answer_once_saved(waiter.answer, waiter.reply));
    return true;
  });
  // What a client is still waiting for goes to the disk in one write.
  if (!answers.empty() || open.waiters.empty()) {
    if (std::string lines = open.job.take_log(); !lines.empty() || !answers.empty()) {
      node_.store.append_to_log(open.serial, std::move(lines), [answers](const Result<void>& saved) {
        for (const JobStore::Then& answer : answers) answer(saved);
      });
    }
  }
  if (open.job.save_due() == Instant{}) save(open);
  if (!open.job.is_complete() || !open.missed_marks_read) return false;
  const Report report = report_of(open);
  node_.store.put(open.serial, open.job.start().spec.owner, report,
                  [stoppers = open.stoppers, text = to_json_text(report)](const Result<void>& saved) {
                    for (const Answer& stopper : stoppers)
                      answer_once_saved(stopper, {{"report", text}})(saved);
                  });
  return true;
}

}  // namespace wattlap
