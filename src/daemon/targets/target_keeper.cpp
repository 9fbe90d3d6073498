#include "daemon/targets/target_keeper.hpp"

#include <algorithm>

#include "guardian/json.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostWorkWaiting = 100;
/// A turn that is cut off leaves a journal, which the next daemon takes over.
constexpr Duration kTimeForLastTurn = std::chrono::seconds(5);

constexpr std::array kStatusNames{"none", "pending", "held", "borrowed", "failed"};

nlohmann::json plain_settings(const Settings& settings) {
  const ClockLimits sclk = settings.sclk.value_or(ClockLimits{});
  return {{"power_cap_w", settings.power_cap_w},
          {"sclk_limit_mhz", sclk.most_mhz},
          {"sclk_lock_mhz", sclk.least_mhz == sclk.most_mhz ? sclk.most_mhz : std::nullopt},
          {"mclk_limit_mhz", settings.mclk.value_or(ClockLimits{}).most_mhz},
          {"ecc", settings.ecc},
          {"compute_mode", settings.compute_mode}};
}

}  // namespace

TargetKeeper::TargetKeeper(Targets targets, Mailbox mailbox)
    : targets_(std::make_shared<Targets>(std::move(targets))),
      mailbox_(std::move(mailbox)),
      rows_(targets_->rows()) {}

TargetKeeper::~TargetKeeper() {
  thread_.drain(Clock::now() + kTimeForLastTurn);
}

Result<void> TargetKeeper::run(Work work, std::function<void(const Result<void>&)> then) {
  if (thread_.backlog() >= kMostWorkWaiting)
    return fail(kNoAnswer, "the cards are not answering, and {} requests are waiting already",
                kMostWorkWaiting);
  const auto turn = [targets = targets_, work = std::move(work)] {
    const Result<void> outcome = work(*targets);
    return std::pair(outcome, targets->rows());
  };
  mailbox_.run_on(thread_, turn, [this, then = std::move(then)](const auto& done) {
    rows_ = done.second;
    then(done.first);
  });
  return {};
}

void TargetKeeper::enforce_soon(std::map<int, CardLoad> loads) {
  if (enforcing_) return;
  const auto turn = [loads = std::move(loads)](Targets& targets) {
    targets.enforce(loads);
    return Result<void>();
  };
  enforcing_ = run(turn, [this](const Result<void>& /*outcome*/) { enforcing_ = false; }).has_value();
}

bool TargetKeeper::has_targets() const {
  return std::any_of(rows_.begin(), rows_.end(),
                     [](const TargetRow& row) { return row.state != TargetStatus::none; });
}

void to_json(nlohmann::json& document, const TargetRow& row) {
  document = {{"gpu", row.gpu < 0 ? std::nullopt : std::optional(row.gpu)},
              {"pci_bus_id", row.address},
              {"state", kStatusNames[static_cast<std::size_t>(row.state)]},
              {"reason", row.reason},
              {"budget_w", row.budget_w},
              {"target", plain_settings(row.target)},
              {"current", plain_settings(row.current)},
              {"before", plain_settings(row.original)},
              {"ecc_until_reboot", row.ecc_until_reboot},
              {"times_mended", row.times_mended}};
}

}  // namespace wattlap
