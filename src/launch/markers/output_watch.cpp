#include "launch/markers/output_watch.hpp"

#include "base/environment.hpp"

namespace wattlap {
namespace {

constexpr Duration kLogLookInterval = std::chrono::milliseconds(10);
/// A log on a slow file system must not hold a mark for longer.
constexpr Duration kLongestWaitForLogs = std::chrono::milliseconds(50);

}  // namespace

OutputWatch::OutputWatch(const MarkerOptions& options, Recording* recording, Relays relays)
    : options_(options),
      lines_(std::make_shared<LineReader>(options, recording)),
      relays_(std::move(relays)) {
  if (options.work_file && recording != nullptr) result_file_.emplace(*options.work_file);
  // Each stream gets a copy of this, and so keeps its own rows.
  const auto reader = [&](bool in_log) -> LineScanner::OnLine {
    return [lines = lines_, in_log, rows = RedrawnCounts()](const Line& line) mutable {
      lines->on_line(line, in_log, rows);
    };
  };
  for (const auto& relay : relays_) {
    relay->listen({reader(false), std::bind_front(&LineReader::on_lines_missed, lines_),
                   std::bind_front(&LineReader::on_output_lost, lines_)});
  }
  if (recording == nullptr || options.logs.empty()) return;
  std::vector<std::string> texts;
  for (const Pattern& pattern : options.patterns) texts.push_back(pattern.text);
  logs_.emplace(options.logs, LineScanner(texts, reader(true)),
                std::bind_front(&LineReader::on_log_change, lines_));
}

OutputWatch::~OutputWatch() {
  ticker_.reset();
  lines_->finish(false);
}

std::vector<std::string> OutputWatch::added_variables() const {
  // Python holds back what it prints to a pipe or a file, and the clients never flush.
  if (options_.patterns.empty() || variable("PYTHONUNBUFFERED")) return {};
  return {"PYTHONUNBUFFERED=1"};
}

void OutputWatch::connect_child() const {
  for (const auto& relay : relays_) relay->connect_child();
}

void OutputWatch::start() {
  for (const auto& relay : relays_) relay->start();
  if (!logs_ && options_.start_delay == Duration::zero()) return;
  const Duration interval = logs_ ? kLogLookInterval : kLogLookInterval / 2;
  ticker_.emplace(Worker::Pace{interval, interval}, [this](const PollFlag& /*cancel*/) {
    const Instant began = Clock::now();
    if (logs_) logs_->poll();
    logs_read_from_ = began;
    logs_read_.raise();
    lines_->on_tick();
  });
}

void OutputWatch::catch_up() {
  for (const auto& relay : relays_) relay->catch_up();
  if (!logs_ || !ticker_) return;
  const Instant asked = Clock::now();
  ticker_->restart_ticks();
  while (logs_read_from_.load() < asked && wait_readable(logs_read_.fd(), asked + kLongestWaitForLogs))
    logs_read_.clear();
}

bool OutputWatch::drain(Relay::Stage stage, std::vector<pollfd>& watched) {
  bool drained = true;
  for (const auto& relay : relays_) {
    relay->finish();
    if (relay->reached(stage).raised()) continue;
    drained = false;
    watched.push_back({relay->reached(stage).fd(), POLLIN, 0});
  }
  return drained;
}

void OutputWatch::finish(bool ended_well) {
  ticker_.reset();
  if (logs_) logs_->poll(true);
  if (result_file_) lines_->take_result_file(result_file_->read());
  lines_->finish(ended_well);
}

}  // namespace wattlap
