#include "guardian/service.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/json_text.hpp"
#include "device/sources.hpp"
#include "guardian/json.hpp"
#include "guardian/link.hpp"

namespace wattlap {
namespace {

using nlohmann::json;

/// Long enough for another guardian to put a node's cards back through amd-smi.
constexpr int kTimeoutsToWaitForLock = 3;

/// A journal may be read from another working folder.
SourceOptions with_absolute_paths(SourceOptions source) {
  const auto fix = [](std::string& path) {
    if (path.find('/') != std::string::npos) path = std::filesystem::absolute(path);
  };
  source.sysfs_root = std::filesystem::absolute(source.sysfs_root);
  fix(source.nvml_library);
  if (source.amd_smi) fix(*source.amd_smi);
  return source;
}

/// Locks and targets go by a card's first die, so a caller must not make up a card from other cards' dies.
Result<void> check_whole_cards(const std::vector<CardRef>& cards, const SourceOptions& source) {
  const std::vector<Card> real = open_source(source, {}, PollFlag()).startup.inventory.cards;
  for (const CardRef& card : cards) {
    const auto is_it = [&](const Card& each) {
      return CardRef::of(each).value_or(CardRef{}).dies == card.dies;
    };
    if (std::none_of(real.begin(), real.end(), is_it))
      return fail("card {}: the system's {} does not show it at {}", card.number, source.source, card.key());
  }
  return {};
}

/// What the user gave, and for the rest what the dead writer used.
SourceOptions completed(SourceOptions given, const SourceOptions& earlier, bool with_paths) {
  const SourceOptions defaults;
  if (given.source == defaults.source) given.source = earlier.source;
  if (!with_paths) return given;
  if (!given.amd_smi) given.amd_smi = earlier.amd_smi;
  if (given.sysfs_root == defaults.sysfs_root) given.sysfs_root = earlier.sysfs_root;
  if (given.nvml_library == defaults.nvml_library) given.nvml_library = earlier.nvml_library;
  return given;
}

}  // namespace

std::string GuardianService::answer(std::string_view message) {
  Result<json> reply;
  try {
    json document;
    reply = parse_json(message, document).and_then([&] { return act_on(document); });
  } catch (const std::exception& error) {
    reply = fail("the guardian cannot act on a message: {}", error.what());
  }
  return json_line(
      reply ? json{{"done", *reply}}
            : json{{"error", reply.error().message}, {"cause", static_cast<int>(reply.error().cause)}});
}

Result<json> GuardianService::act_on(const json& message) {
  const json& verb = message.at("do");
  if (verb == "apply" && guardian_) return apply(message.at("requests").get<Requests>());
  if (verb == "let_go") return let_go().map([] { return json(); });
  if (guardian_ || (verb != "take" && verb != "restore"))
    return fail("the guardian cannot {} now", verb.dump());
  if (const auto opened = open_folder(message); !opened) return failure_of(opened);
  return verb == "take" ? take(message) : restore_what_was_left();
}

Result<void> GuardianService::open_folder(const json& message) {
  if (message.at("protocol") != kGuardianProtocol)
    return fail("wattlap and wattlap-guardian are of different releases; install them together");
  const auto asked = message.at("source").get<SourceOptions>();
  source_ = trusted_ ? with_absolute_paths(asked) : SourceOptions{.source = asked.source};
  // Too short a timeout could let a write through, and then cut off its undoing.
  const double least_sec = trusted_ ? 0.001 : to_seconds(SourceOptions{}.query_timeout);
  source_.query_timeout = from_seconds(std::clamp(message.at("timeout_sec").get<double>(), least_sec, 600.0));
  auto folder = StateFolder::open(trusted_ ? message.at("state_dir").get<std::string>() : kDefaultLockFolder);
  if (!folder) return failure_of(folder);
  folder_ = std::move(*folder);
  return {};
}

Result<json> GuardianService::take(const json& message) {
  auto controls = make_controls(source_);
  if (!controls) return failure_of(controls);
  controls_ = std::move(*controls);
  const auto cards = message.at("cards").get<std::vector<CardRef>>();
  if (const auto whole = trusted_ ? Result<void>() : check_whole_cards(cards, source_); !whole)
    return failure_of(whole);
  Topics topics = message.at("topics").get<Topics>();
  topics.ranges = true;
  // Each lock is a file, so none is made for an address that is no card's.
  const auto known = controls_->read(cards, {});
  Guardian guardian(*controls_, *folder_, source_, {message.at("owner").get<pid_t>()});
  for (std::size_t index = 0; index < cards.size(); ++index) {
    if (!known[index]) return fail("card {}: {}", cards[index].number, known[index].error().message);
    if (const auto locked = guardian.lock(cards[index], kTimeoutsToWaitForLock * source_.query_timeout);
        !locked)
      return failure_of(locked.map_error(advise_writer));
  }
  const auto found = guardian.survey(topics);
  if (!found) return failure_of(found);
  found_ = *found;
  guardian_.emplace(std::move(guardian));
  return json{{"cards", found_}, {"folder", folder_->path()}, {"took_paths", trusted_}};
}

Result<json> GuardianService::apply(const Requests& requests) {
  std::map<int, Settings> wanted;
  for (const FoundCard& found : found_) {
    const auto request = requests.find(found.card.number);
    if (request == requests.end()) continue;
    // Through sudo only what a round can ask for is granted. The modes outlast a reboot, or lock others out.
    if (request->second.topics().modes) return fail("the guardian sets only caps and clocks");
    const auto settings = settings_for(request->second, found);
    if (!settings) return failure_of(settings);
    wanted[found.card.number] = *settings;
  }
  return guardian_->apply(wanted).map([](const auto& read_back) { return json(read_back); });
}

Result<void> GuardianService::let_go() {
  if (!guardian_) return {};
  guardian_->announce_leaving();
  Result<void> restored = guardian_->restore(kTimeToRestore);
  guardian_.reset();
  return restored;
}

json GuardianService::restore_what_was_left() const {
  json outcomes = json::array();
  for (const std::string& name : journals_in(folder_->names())) {
    const auto outcome = restore_from(name);
    if (outcome != "")
      outcomes.push_back({outcome.has_value(), outcome ? *outcome : outcome.error().message});
  }
  return outcomes;
}

/// Says nothing if another guardian was putting the card back already.
Result<std::string> GuardianService::restore_from(const std::string& name) const {
  const auto read = read_journal(*folder_, name);
  if (!read) return failure_of(read);
  if (!*read) return "";
  const Journal& journal = **read;
  const Holder self{getpid(), true};
  const Duration timeout = kTimeoutsToWaitForLock * source_.query_timeout;
  const auto in_use = [&](const Error& error) {
    return fail("{}{}", error.message, error.cause == kCardHeld ? ", which will put it back itself" : "");
  };
  if (journal.is_from_earlier_boot()) {
    const auto lock = CardLock::take(*folder_, journal.card, self, timeout);
    if (!lock) return in_use(lock.error());
    if (const auto again = read_journal(*folder_, name);
        !again || !*again || !(*again)->is_from_earlier_boot())
      return "";
    return folder_->remove(name).map([&] {
      return fmt::format("card {}: its journal is from before a reboot, and was dropped",
                         journal.card.number);
    });
  }

  const SourceOptions source = completed(source_, journal.source, trusted_);
  const auto controls = make_controls(source);
  if (!controls) return fail("card {}: {}", journal.card.number, controls.error().message);
  Guardian guardian(**controls, *folder_, source, self);
  if (const auto locked = guardian.lock(journal.card, timeout); !locked) return in_use(locked.error());
  const auto found = guardian.survey({});
  if (!found) return failure_of(found);
  if (!found->front().left_changed) return "";
  return guardian.restore(kTimeToRestore).map([&] {
    return fmt::format("card {}: put back {}", journal.card.number, describe(journal.saved));
  });
}

}  // namespace wattlap
