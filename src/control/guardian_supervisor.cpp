#include "control/guardian_supervisor.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <future>

#include "base/log.hpp"

namespace wattlap {
namespace {

/// In one round. A guardian that keeps dying will not be mended by another.
constexpr int kMostDeaths = 10;

bool means_departure(const Error& error) {
  return error.cause == std::errc::connection_reset || error.cause == std::errc::operation_canceled;
}

}  // namespace

GuardianSupervisor::GuardianSupervisor(GuardianOptions options, std::vector<CardRef> cards, Topics topics)
    : options_(std::move(options)), cards_(std::move(cards)), topics_(topics), thread_([this] { serve(); }) {}

template <typename Job>
auto GuardianSupervisor::on_own_thread(Job job) {
  const auto task = std::make_shared<std::packaged_task<decltype(job())()>>(std::move(job));
  auto outcome = task->get_future();
  {
    const std::lock_guard lock(mutex_);
    jobs_.emplace_back([task] { (*task)(); });
    to_steer_.clear();
  }
  wake_.raise();
  return outcome.get();
}

/// Makes the call, on a new guardian if the last has gone or goes meanwhile.
template <typename Call>
auto GuardianSupervisor::with_guardian(Call call) {
  using Outcome = decltype(call());
  for (;;) {
    const Result<void> linked = link_ ? Result<void>() : connect(false).map([](const auto& /*taken*/) {});
    Outcome outcome = linked.and_then(call);
    if (outcome || !means_departure(outcome.error()) || deaths_ >= kMostDeaths) return outcome;
    note_departure(outcome.error());
    // It has put the cards back, which is all that the call could still have asked for.
    if constexpr (std::is_void_v<typename Outcome::value_type>) {
      if (!may_have_changed_) return Outcome();
    }
  }
}

GuardianSupervisor::~GuardianSupervisor() {
  if (const auto restored = let_go(); !restored) log::error(restored.error().message);
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.raise();
  thread_.join();
}

Result<GuardianLink::Taken> GuardianSupervisor::connect(bool may_prompt) {
  auto link = GuardianLink::start(options_, may_prompt);
  if (!link) return failure_of(link);
  auto taken = (*link)->take(cards_, topics_);
  if (taken) link_ = std::move(*link);
  return taken;
}

Result<GuardianLink::Taken> GuardianSupervisor::take() {
  return on_own_thread([this] {
    auto taken = connect(true);
    may_have_changed_ = taken && std::any_of(taken->cards.begin(), taken->cards.end(),
                                             [](const FoundCard& card) { return card.left_changed; });
    return taken;
  });
}

Result<std::map<int, Settings>> GuardianSupervisor::apply(const Requests& requests) {
  return on_own_thread([&] {
    deaths_ = 0;
    auto read_back = with_guardian([&] {
      may_have_changed_ = true;
      return link_->apply(requests);
    });
    settings_held_ = read_back.has_value();
    const std::lock_guard lock(mutex_);
    history_ = {};
    return read_back;
  });
}

Result<void> GuardianSupervisor::let_go() {
  return on_own_thread([this]() -> Result<void> {
    deaths_ = 0;
    settings_held_ = false;
    if (!may_have_changed_ && !link_) return {};
    auto restored = with_guardian([&] { return link_->let_go(); });
    may_have_changed_ = false;
    const bool reached = link_ != nullptr;
    link_.reset();
    if (restored || reached) return restored;
    return fail("the guardian is gone and no other could take over ({}); run 'wattlap restore'",
                restored.error().message);
  });
}

void GuardianSupervisor::steer(const Requests& requests) {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [gpu, request] : requests) to_steer_[gpu] = request;
  }
  wake_.raise();
}

GuardianSupervisor::History GuardianSupervisor::history() const {
  const std::lock_guard lock(mutex_);
  return history_;
}

void GuardianSupervisor::note_loss(const std::string& why) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(settings_held_, false)) history_.lost = why;
}

void GuardianSupervisor::note_departure(const Error& why) {
  link_.reset();
  ++deaths_;
  if (why.cause == std::errc::operation_canceled) may_have_changed_ = false;
  if (why.cause != std::errc::connection_reset) return note_loss(why.message);
  const std::lock_guard lock(mutex_);
  ++history_.guardians_replaced;
}

void GuardianSupervisor::steer_now(const Requests& requests) {
  const auto written = with_guardian([&]() -> Result<void> {
    if (!settings_held_) return {};
    return link_->apply(requests).map([](const auto& /*read_back*/) {});
  });
  if (!written) note_loss(written.error().message);
  const std::lock_guard lock(mutex_);
  if (settings_held_) history_.cards_steered += std::ssize(requests);
}

void GuardianSupervisor::serve() {
  for (;;) {
    std::array<pollfd, 2> watched{{{wake_.fd(), POLLIN, 0}, {link_ ? link_->fd() : -1, POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    if (watched[1].revents != 0) {
      const Error why = link_->why_gone();
      note_departure(why);
      // One that left of its own accord has put the cards back, and they stay so.
      const bool died = why.cause == std::errc::connection_reset && deaths_ <= kMostDeaths;
      if (const auto replaced = died ? with_guardian([] { return Result<void>(); }) : Result<void>();
          !replaced)
        log::warning(
            fmt::format("the guardian died, and no other could take over ({}); if wattlap is killed now, run "
                        "'wattlap restore'",
                        replaced.error().message));
    }
    wake_.clear();
    std::unique_lock lock(mutex_);
    if (closing_) return;
    const auto jobs = std::exchange(jobs_, {});
    const Requests requests = std::exchange(to_steer_, {});
    lock.unlock();
    if (!requests.empty() && settings_held_) steer_now(requests);
    for (const auto& job : jobs) job();
  }
}

}  // namespace wattlap
