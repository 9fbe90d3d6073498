#include "diag/load_tests.hpp"

#include <algorithm>
#include <future>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "device/vendor.hpp"
#include "diag/load_round.hpp"
#include "diag/load_wording.hpp"
#include "diag/occupancy.hpp"
#include "diag/stress_command.hpp"
#include "diag/telemetry.hpp"

namespace wattlap::diag {
namespace {

using namespace std::chrono_literals;

/// A card goes on looking busy for a moment after our own last load.
constexpr Duration kTimeToSettle = 5s;

using Places = std::vector<const Placement*>;
using Outcomes = std::map<int, Outcome>;

class LoadTests {
 public:
  LoadTests(const Bench& bench, const std::vector<Placement>& places)
      : bench_(bench), places_(places), rounds_(bench) {}

  Findings run() && {
    for (const char* test : {"memory", "host_copy", "peer_copy"}) add(test, run_kernels(test));
    judge_cards("copy_replays", judge_replays, {"host_copy", "peer_copy"});
    if (bench_.options.level == 3) run_level_three();
    // At level 2 whatever was asked for: that level's loads are enough to pass them.
    level_ = 2;
    judge_cards("ecc", judge_ecc, {});
    if (bench_.inventory.vendor->reports_xids) judge_cards("xids", judge_xids, {});
    return std::move(findings_);
  }

 private:
  void run_level_three() {
    level_ = 3;
    if (bench_.options.stress_command.empty()) {
      for (const char* test : {"matrix", "memory_bandwidth"}) add(test, run_kernels(test));
      add_power("power", run_kernels("power"));
      add_siblings();
    } else {
      const Outcomes outcomes = run_command();
      add("stress", outcomes);
      add_power("stress", outcomes);
    }
    const std::set<std::string> sustained{"matrix", "memory_bandwidth", "power", "stress"};
    judge_cards("thermal", judge_heat, sustained);
    judge_cards("load_replays", judge_replays, sustained);
  }

  /// Asked before every load: a job may have come since the last.
  void look_at_cards() {
    const Instant deadline = Clock::now() + kTimeToSettle;
    const auto settling = [&](int gpu) {
      return !bench_.options.force && !uses_.at(gpu).free && !hung_.contains(gpu);
    };
    do {
      uses_ = read_occupancy(bench_);
    } while (std::any_of(just_loaded_.begin(), just_loaded_.end(), settling) && Clock::now() < deadline &&
             !wait_readable(bench_.cancel.fd(), Clock::now() + 100ms));
    just_loaded_.clear();
  }

  std::optional<std::string> obstacle(const Card& card) const {
    if (hung_.contains(card.number())) return "an earlier load hung on this card";
    const Occupancy& use = uses_.at(card.number());
    if (!use.free && !bench_.options.force) return use.outcome.message + "; --force loads it all the same";
    return std::nullopt;
  }

  Places ready_places(Outcomes& skipped) {
    if (std::any_of(places_.begin(), places_.end(),
                    [](const Placement& place) { return place.device.has_value(); }))
      look_at_cards();
    Places ready;
    for (const Placement& place : places_) {
      const auto why = place.device ? obstacle(*place.card) : std::optional(place.outcome.message);
      if (why) skipped[place.gpu] = {Grade::skip, *why};
      if (!why) ready.push_back(&place);
    }
    return ready;
  }

  LoadAnswer call(const std::string& test, const Placement& place, const Placement* peer,
                  const Places& ready) const {
    const Options& options = bench_.options;
    const auto sharers = std::count_if(ready.begin(), ready.end(), [&](const Placement* other) {
      return other->device->index == place.device->index;
    });
    const double used = place.proven ? uses_.at(place.card->number()).vram_fraction.value_or(0) : 0;
    const Duration duration = level_ == 3 ? options.duration : Duration::zero();
    std::vector<std::string> words = opencl_job(test, options);
    words.insert(
        words.end(),
        {fmt::format("device={}", place.device->index), "device-address=" + place.device->address,
         fmt::format("free={}", std::max(0.0, 1 - used) / static_cast<double>(sharers)),
         fmt::format("matrix={}", options.matrix_size), fmt::format("seconds={}", to_seconds(duration))});
    if (options.memory_bytes) words.push_back(fmt::format("memory={}", *options.memory_bytes));
    if (peer)
      words.insert(words.end(),
                   {fmt::format("peer={}", peer->device->index), "peer-address=" + peer->device->address});
    LoadAnswer answer = call_load(words, duration + options.load_timeout, bench_.cancel);
    Outcome& outcome = answer.outcome;
    if (outcome.grade == Grade::pass) describe_pass(test, outcome);
    if (peer) {
      outcome.message = fmt::format("to card {}: {}", peer->gpu, outcome.message);
      outcome.figures["peer_gpu"] = peer->gpu;
    }
    if (!place.proven)
      outcome.message +=
          fmt::format(" (on OpenCL device {}: not provably on this card)", place.device->index);
    return answer;
  }

  /// One child for each device, side by side. Copies between cards go round in a ring.
  Outcomes run_kernels(const std::string& test) {
    Outcomes outcomes;
    const Places ready = ready_places(outcomes);
    const bool in_pairs = test == "peer_copy";
    if (ready.empty() || bench_.cancel.raised()) return outcomes;
    if (in_pairs && ready.front()->device->index == ready.back()->device->index) {
      for (const Placement* place : ready)
        outcomes[place->gpu] = {Grade::skip,
                                "there is no second card, with an OpenCL device of its own, to copy to"};
      return outcomes;
    }
    std::vector<int> gpus;
    gpus.reserve(ready.size());
    for (const Placement* place : ready) gpus.push_back(place->gpu);
    announce(test, gpus);
    std::vector<std::future<LoadAnswer>> children(ready.size());
    const Report report = rounds_.record([&] {
      for (std::size_t index = 0; index < ready.size(); ++index) {
        const Placement* peer = in_pairs ? ready[(index + 1) % ready.size()] : nullptr;
        children[index] = std::async(std::launch::async,
                                     [&, index, peer] { return call(test, *ready[index], peer, ready); });
      }
      for (const auto& child : children) child.wait();
    });
    for (std::size_t index = 0; index < ready.size(); ++index) {
      const Placement& place = *ready[index];
      const LoadAnswer answer = children[index].get();
      outcomes[place.gpu] = answer.outcome;
      if (answer.hung) hung_.insert(place.card->number());
      note(test, *place.card, report, place.proven && ran_through(answer.outcome));
    }
    return outcomes;
  }

  Outcomes run_command() {
    look_at_cards();
    Outcomes outcomes;
    std::vector<int> gpus;
    std::vector<std::string> entries;
    for (const Card& card : bench_.scope.cards) {
      const auto entry = mask_entry(card, bench_.inventory);
      const auto why = entry ? obstacle(card) : "its name in the runtime's masks is unknown";
      outcomes[card.number()] = {Grade::skip, why.value_or("")};
      if (why) continue;
      gpus.push_back(card.number());
      entries.push_back(*entry);
    }
    if (gpus.empty() || bench_.cancel.raised()) return outcomes;
    announce("stress", gpus);
    Outcome outcome;
    const Report report = rounds_.record([&] { outcome = run_stress_command(bench_, entries); });
    for (const Card& card : bench_.scope.cards) {
      if (std::count(gpus.begin(), gpus.end(), card.number()) == 0) continue;
      const auto seen = report.per_gpu.find(card.number());
      const bool worked = seen != report.per_gpu.end() && seen->second.active_region;
      outcomes[card.number()] =
          worked || !ran_through(outcome)
              ? outcome
              : Outcome{Grade::skip, "the command ended well, but the card was never seen at work"};
      note("stress", card, report, worked && ran_through(outcome));
    }
    return outcomes;
  }

  static bool ran_through(const Outcome& outcome) {
    return outcome.grade == Grade::pass || outcome.grade == Grade::warn;
  }

  void announce(const std::string& test, const std::vector<int>& gpus) const {
    const bool timed = level_ == 3 && test != "stress";
    log::note(fmt::format("level {}: {} on {}{}", level_, test, name_cards(gpus),
                          timed ? fmt::format(", for {:g} s", to_seconds(bench_.options.duration)) : ""));
  }

  /// A card's partitions share one set of readings.
  void note(const std::string& test, const Card& card, const Report& report, bool proven) {
    just_loaded_.insert(card.number());
    LoadHistory& history = histories_[card.number()];
    const auto seen = report.per_gpu.find(card.number());
    if (history.empty() || history.back().test != test)
      history.push_back({test, seen == report.per_gpu.end() ? CardReport{} : seen->second, proven});
    history.back().proven = history.back().proven && proven;
  }

  void add(const std::string& test, const Outcomes& outcomes) {
    findings_.reserve(findings_.size() + outcomes.size());
    for (const auto& [gpu, outcome] : outcomes) findings_.push_back({test, level_, gpu, outcome});
  }

  /// Over the named loads, or all of them.
  void judge_cards(const char* name, Outcome (*judge)(const LoadHistory&),
                   const std::set<std::string>& tests) {
    for (const Card& card : bench_.scope.cards) {
      LoadHistory history = histories_[card.number()];
      std::erase_if(history,
                    [&](const Loaded& load) { return !tests.empty() && !tests.contains(load.test); });
      findings_.push_back({name, level_, card.number(), judge(history)});
    }
  }

  /// A card draws its full power only if the load ran on all of its devices.
  void add_power(const std::string& load, const Outcomes& outcomes) {
    for (const Card& card : bench_.scope.cards) {
      std::optional<Outcome> problem;
      for (const Partition& partition : card.partitions) {
        const auto found = outcomes.find(partition.number);
        if (found == outcomes.end() || ran_through(found->second)) continue;
        if (!problem || found->second.grade > problem->grade) problem = found->second;
      }
      const LoadHistory& history = histories_[card.number()];
      if (problem && load == "stress")
        problem = {Grade::skip, "the stress command did not succeed on this card"};
      if (!problem && (history.empty() || history.back().test != load))
        problem = {Grade::skip, "it was interrupted"};
      findings_.push_back({"power", level_, card.number(),
                           problem ? *problem : judge_power(history.back(), bench_.options.target_power_w)});
    }
  }

  Contender contender(const Placement& place) {
    const LoadHistory& history = histories_[place.card->number()];
    Contender card{place.gpu, place.card->name, place.card->partitions.size(),
                   history.empty() ? Figure() : history.back().seen.power_cap_w};
    for (const Finding& finding : findings_) {
      if (finding.gpu != place.gpu || finding.level != 3 || !place.proven ||
          finding.outcome.grade != Grade::pass)
        continue;
      for (const auto& [name, value] : finding.outcome.figures) {
        if (name.ends_with("_per_sec")) card.rates[finding.name] = value;
      }
    }
    return card;
  }

  void add_siblings() {
    std::vector<Contender> all;
    all.reserve(places_.size());
    for (const Placement& place : places_) all.push_back(contender(place));
    Outcomes outcomes;
    for (const Contender& card : all) outcomes[card.gpu] = judge_against_siblings(card, all);
    add("siblings", outcomes);
  }

  const Bench& bench_;
  const std::vector<Placement>& places_;
  LoadRounds rounds_;
  int level_ = 2;
  Findings findings_;
  // These go by card.
  std::map<int, Occupancy> uses_;
  std::map<int, LoadHistory> histories_;
  std::set<int> just_loaded_;
  std::set<int> hung_;
};

}  // namespace

Findings test_under_load(const Bench& bench, const std::vector<Placement>& places) {
  return LoadTests(bench, places).run();
}

}  // namespace wattlap::diag
