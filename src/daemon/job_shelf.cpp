#include "daemon/job_shelf.hpp"

#include <algorithm>
#include <set>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "daemon/job_files.hpp"
#include "daemon/state_file.hpp"
#include "report/reader.hpp"
#include "report/writer.hpp"

namespace wattlap {
namespace {

constexpr Duration kTimeForLastWrites = std::chrono::seconds(10);

std::string log_name(JobShelf::Serial serial) {
  return fmt::format("open.{}.jsonl", serial);
}

/// A finished job's file is a plain report, which `compare` finds. Its name has the rest.
std::string report_name(std::uint64_t order, JobShelf::Serial serial, uid_t owner) {
  return fmt::format("gpu_power.{}.{}.{}.json", order, serial, owner);
}

JobSummary summary_of(const Report& report, uid_t owner) {
  JobSummary summary{report.job_id.value_or(""),
                     owner,
                     report.aborted ? "aborted" : "finished",
                     {},
                     report.started_unix,
                     report.measured_sec,
                     report.energy_j};
  for (const auto& entry : report.per_gpu) summary.gpus.push_back(entry.first);
  return summary;
}

}  // namespace

JobShelf::JobShelf(std::shared_ptr<const StateFolder> folder, std::size_t most_kept, Mailbox mailbox)
    : folder_(std::move(folder)),
      files_(std::make_shared<JobFiles>(folder_)),
      most_kept_(most_kept),
      mailbox_(std::move(mailbox)) {}

JobShelf::~JobShelf() {
  write([](JobFiles& files) { return files.retry(); }, nullptr);
  writer_.drain(Clock::now() + kTimeForLastWrites);
}

Result<std::map<JobShelf::Serial, std::string>> JobShelf::load() {
  std::map<Serial, std::string> logs;
  std::set<Serial> finished;
  for (const std::string& name : folder_->names()) {
    const auto parts = split(name, '.');
    const auto number = [&](std::size_t at) {
      return at < parts.size() ? parse_integer<Serial>(parts[at]).value_or(0) : 0;
    };
    const auto owner = static_cast<uid_t>(number(3));
    last_serial_ = std::max(last_serial_, number(1));
    if (name == log_name(number(1))) logs[number(1)] = name;
    if (name != report_name(number(1), number(2), owner)) continue;
    finished.insert(number(2));
    if (const auto loaded = load_report(name, number(1), owner); !loaded) return failure_of(loaded);
  }
  // A crash may have come between writing a report and removing its log.
  for (const Serial serial : finished) {
    if (logs.erase(serial) > 0) drop_log(serial, nullptr);
  }
  return logs;
}

Result<void> JobShelf::load_report(const std::string& name, Order order, uid_t owner) {
  const auto text = folder_->read(name, kLargestStateFile);
  if (!text) return failure_of(text);
  const auto report = parse_report(text->value_or(""));
  if (!report && report.error().cause == std::errc::not_supported)
    return fail("{}: {}", folder_->path_of(name), report.error().message);
  if (!report || !report->job_id)
    return set_aside(*folder_, name, report ? "it has no job_id" : report.error().message);
  index(order, {summary_of(*report, owner), name});
  return {};
}

void JobShelf::index(Order order, Kept kept) {
  if (find(kept.summary.id) != nullptr) {
    if (order_by_id_.at(kept.summary.id) > order)
      return write([file = kept.file](JobFiles& files) { return files.remove(file); }, nullptr);
    remove(kept.summary.id, nullptr);
  }
  order_by_id_[kept.summary.id] = order;
  orders_by_owner_[kept.summary.owner].insert(order);
  kept_[order] = std::move(kept);
  if (kept_.size() <= most_kept_) return;
  const auto greediest =
      std::max_element(orders_by_owner_.begin(), orders_by_owner_.end(), [](const auto& a, const auto& b) {
        return std::pair(a.second.size(), *b.second.begin()) < std::pair(b.second.size(), *a.second.begin());
      });
  remove(std::string(kept_.at(*greediest->second.begin()).summary.id), nullptr);
}

void JobShelf::write(std::function<Result<void>(JobFiles&)> job, Then then) {
  writer_.post([this, files = files_, mailbox = mailbox_, job = std::move(job), then = std::move(then)] {
    const Result<void> outcome = job(*files);
    if (!then && outcome) return;
    mailbox.post([this, then, outcome] {
      disk_failed_ = disk_failed_ || !outcome;
      if (then) then(outcome);
    });
  });
}

void JobShelf::retry() {
  if (std::exchange(disk_failed_, false)) write([](JobFiles& files) { return files.retry(); }, nullptr);
}

void JobShelf::append_to_log(Serial serial, std::string lines, Then then) {
  write([serial, lines = std::move(lines)](JobFiles& files) { return files.append(log_name(serial), lines); },
        std::move(then));
}

void JobShelf::drop_log(Serial serial, Then then) {
  write([serial](JobFiles& files) { return files.remove(log_name(serial)); }, std::move(then));
}

void JobShelf::put(Serial serial, uid_t owner, const Report& report, Then then) {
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

void JobShelf::remove(const std::string& id, Then then) {
  const auto kept = kept_.extract(order_by_id_.extract(id).mapped());
  const uid_t owner = kept.mapped().summary.owner;
  orders_by_owner_[owner].erase(kept.key());
  if (orders_by_owner_[owner].empty()) orders_by_owner_.erase(owner);
  write([file = kept.mapped().file](JobFiles& files) { return files.remove(file); }, std::move(then));
}

const JobSummary* JobShelf::find(const std::string& id) const {
  const auto found = order_by_id_.find(id);
  return found == order_by_id_.end() ? nullptr : &kept_.at(found->second).summary;
}

Result<std::string> JobShelf::report_text(const std::string& id) const {
  const Kept& kept = kept_.at(order_by_id_.at(id));
  if (kept.unsaved) return *kept.unsaved;
  auto text = folder_->read(kept.file, kLargestStateFile);
  if (!text) return failure_of(text);
  if (!*text) return fail("{} has been removed", folder_->path_of(kept.file));
  return std::move(**text);
}

std::vector<JobSummary> JobShelf::list() const {
  std::vector<JobSummary> summaries;
  summaries.reserve(kept_.size());
  for (const auto& entry : kept_) summaries.push_back(entry.second.summary);
  return summaries;
}

}  // namespace wattlap
