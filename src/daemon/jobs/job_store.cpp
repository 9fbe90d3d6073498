#include "daemon/jobs/job_store.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "daemon/jobs/job_files.hpp"
#include "daemon/state_file.hpp"
#include "report/reader.hpp"
#include "report/writer.hpp"

namespace wattlap {
namespace {

constexpr Duration kTimeForLastWrites = std::chrono::seconds(10);

std::string log_name(JobStore::Serial serial) {
  return fmt::format("open.{}.jsonl", serial);
}

/// A finished job's file is a plain report, which `compare` finds. Its name has the rest.
std::string report_name(std::uint64_t order, JobStore::Serial serial, uid_t owner) {
  return fmt::format("gpu_power.{}.{}.{}.json", order, serial, owner);
}

JobSummary summary_of(const Report& report, uid_t owner) {
  JobSummary summary{report.job_id.value_or(""),
                     owner,
                     report.aborted ? JobState::aborted : JobState::finished,
                     {},
                     report.started_unix,
                     report.measured_sec,
                     report.energy_j};
  for (const auto& entry : report.per_gpu) summary.gpus.push_back(entry.first);
  return summary;
}

Result<std::string> read_job_file(const StateFolder& folder, const std::string& name) {
  auto text = folder.read(name, kLargestJobFile);
  if (!text) return failure_of(text);
  if (!*text) return fail("{} has been removed", folder.path_of(name));
  return std::move(**text);
}

/// Release 0.1 stored labels and tags as they were typed.
Result<std::string> masked_report(const std::string& text) {
  if (without_secrets(text) == text) return text;
  return parse_report(text).map([](const Report& report) { return to_json_text(report); });
}

}  // namespace

JobStore::JobStore(std::shared_ptr<const StateFolder> folder, std::size_t most_kept, Mailbox mailbox)
    : folder_(std::move(folder)),
      files_(std::make_shared<JobFiles>(folder_)),
      most_kept_(most_kept),
      mailbox_(std::move(mailbox)) {}

JobStore::~JobStore() {
  write([](JobFiles& files) { return files.retry(); }, nullptr);
  writer_.drain(Clock::now() + kTimeForLastWrites);
}

std::map<JobStore::Serial, JobLog> JobStore::load() {
  std::set<Serial> open;
  std::set<Serial> finished;
  for (const std::string& name : folder_->names()) {
    const auto parts = split(name, '.');
    const auto number = [&](std::size_t at) {
      return at < parts.size() ? parse_integer<Serial>(parts[at]).value_or(0) : 0;
    };
    const auto owner = static_cast<uid_t>(number(3));
    last_serial_ = std::max(last_serial_, number(1));
    if (name == log_name(number(1))) open.insert(number(1));
    if (name != report_name(number(1), number(2), owner)) continue;
    finished.insert(number(2));
    load_report(name, number(1), owner);
  }
  std::map<Serial, JobLog> logs;
  for (const Serial serial : open) {
    // A crash may have come between writing a report and removing its log.
    if (finished.contains(serial)) {
      drop_log(serial, nullptr);
      continue;
    }
    auto log = read_job_file(*folder_, log_name(serial)).and_then(parse_job_log);
    log ? void(logs.emplace(serial, std::move(*log))) : pass_over(log_name(serial), log.error());
  }
  return logs;
}

/// No one job's file keeps the daemon from serving the others. One of a later format is left for its release.
void JobStore::pass_over(const std::string& name, const Error& error) const {
  if (error.cause == std::errc::not_supported || !set_aside(*folder_, name, error.message))
    log::warning(fmt::format("{} is passed over: {}", folder_->path_of(name), error.message));
}

void JobStore::set_log_aside(Serial serial, std::string_view why) const {
  pass_over(log_name(serial), {std::string(why)});
}

void JobStore::load_report(const std::string& name, Order order, uid_t owner) {
  const auto report = read_job_file(*folder_, name).and_then(parse_report);
  if (!report || !report->job_id) return pass_over(name, report ? Error{"it has no job_id"} : report.error());
  index(order, {summary_of(*report, owner), name});
}

void JobStore::index(Order order, Kept kept) {
  if (find(kept.summary.key()) != nullptr) {
    if (order_by_key_.at(kept.summary.key()) > order)
      return write([file = kept.file](JobFiles& files) { return files.remove(file); }, nullptr);
    remove(kept.summary.key(), nullptr);
  }
  order_by_key_[kept.summary.key()] = order;
  orders_by_owner_[kept.summary.owner].insert(order);
  kept_[order] = std::move(kept);
  if (kept_.size() <= most_kept_) return;
  const auto greediest =
      std::max_element(orders_by_owner_.begin(), orders_by_owner_.end(), [](const auto& a, const auto& b) {
        return std::pair(a.second.size(), *b.second.begin()) < std::pair(b.second.size(), *a.second.begin());
      });
  remove(kept_.at(*greediest->second.begin()).summary.key(), nullptr);
}

void JobStore::write(std::function<Result<void>(JobFiles&)> job, Then then) {
  writer_.post([this, files = files_, mailbox = mailbox_, job = std::move(job), then = std::move(then)] {
    const Result<void> outcome = job(*files);
    if (!then && outcome) return;
    mailbox.post([this, then, outcome] {
      disk_failed_ = disk_failed_ || !outcome;
      if (then) then(outcome);
    });
  });
}

void JobStore::retry() {
  if (std::exchange(disk_failed_, false)) write([](JobFiles& files) { return files.retry(); }, nullptr);
}

void JobStore::append_to_log(Serial serial, std::string lines, Then then) {
  write([serial, lines = std::move(lines)](JobFiles& files) { return files.append(log_name(serial), lines); },
        std::move(then));
}

void JobStore::rewrite_log(Serial serial, JobLog log, bool must_replace) {
  const auto replace = [name = log_name(serial), log = std::make_shared<const JobLog>(std::move(log)),
                        must_replace](JobFiles& files) {
    Result<void> written =
        must_replace ? files.write(name, log_text(*log)) : files.compact(name, log_text(*log));
    if (!written) files.withdraw(name);
    return written;
  };
  write(replace, nullptr);
}

void JobStore::drop_log(Serial serial, Then then) {
  write([serial](JobFiles& files) { return files.remove(log_name(serial)); }, std::move(then));
}

void JobStore::put(Serial serial, uid_t owner, const Report& report, Then then) {
  const Order order = next_serial();
  const std::string file = report_name(order, serial, owner);
  const auto text = std::make_shared<const std::string>(to_json_text(report));
  const auto replace_log = [=](JobFiles& files) {
    const Result<void> written = files.write(file, *text);
    // Even without its report the log must go, or a restart would open the job again.
    const Result<void> removed = files.remove(log_name(serial));
    return written ? removed : written;
  };
  write(replace_log, [this, order, then = std::move(then)](const Result<void>& saved) {
    // One that the disk would not take stays in memory, so that it can still be fetched.
    if (const auto kept = kept_.find(order); saved && kept != kept_.end()) kept->second.unsaved.reset();
    if (then) then(saved);
  });
  index(order, {summary_of(report, owner), file, text});
}

void JobStore::remove(const JobKey& key, Then then) {
  const auto kept = kept_.extract(order_by_key_.extract(key).mapped());
  const uid_t owner = kept.mapped().summary.owner;
  orders_by_owner_[owner].erase(kept.key());
  if (orders_by_owner_[owner].empty()) orders_by_owner_.erase(owner);
  write([file = kept.mapped().file](JobFiles& files) { return files.remove(file); }, std::move(then));
}

const JobSummary* JobStore::find(const JobKey& key) const {
  const auto found = order_by_key_.find(key);
  return found == order_by_key_.end() ? nullptr : &kept_.at(found->second).summary;
}

std::set<uid_t> JobStore::owners_of(const std::string& id) const {
  std::set<uid_t> owners;
  for (auto entry = order_by_key_.lower_bound({id, 0}); entry != order_by_key_.end() && entry->first.id == id;
       ++entry)
    owners.insert(entry->first.owner);
  return owners;
}

void JobStore::read_report(const JobKey& key, std::function<void(const Result<std::string>&)> then) {
  const Kept& kept = kept_.at(order_by_key_.at(key));
  if (kept.unsaved) return then(*kept.unsaved);
  mailbox_.run_on(
      writer_,
      [folder = folder_, file = kept.file] { return read_job_file(*folder, file).and_then(masked_report); },
      std::move(then));
}

std::vector<JobSummary> JobStore::list() const {
  std::vector<JobSummary> summaries;
  summaries.reserve(kept_.size());
  for (const auto& entry : kept_) summaries.push_back(entry.second.summary);
  return summaries;
}

}  // namespace wattlap
