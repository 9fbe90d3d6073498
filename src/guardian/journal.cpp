#include "guardian/journal.hpp"

#include "base/json_text.hpp"
#include "guardian/json.hpp"

namespace wattlap {
namespace {

constexpr int kJournalFormat = 1;
constexpr std::size_t kLargestJournal = 65536;
constexpr std::string_view kJournalSuffix = ".journal";

const std::string& this_boot() {
  static const std::string id = read_clocks().boot_id;
  return id;
}

template <typename T, typename Decode>
Result<std::optional<T>> read_versioned(const StateFolder& folder, const std::string& name, Decode decode) {
  const auto text = folder.read(name, kLargestJournal);
  if (!text) return failure_of(text);
  if (!*text) return std::nullopt;
  try {
    nlohmann::json document;
    if (parse_json(**text, document)) {
      if (document.at("format") == kJournalFormat) return decode(document);
      return fail("'{}' has format {}, which needs a later wattlap", folder.path_of(name),
                  document.at("format").template get<int>());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): reported below.
  }
  return fail("'{}' is damaged; check that card's settings by hand, and remove the file",
              folder.path_of(name));
}

Result<void> write_versioned(const StateFolder& folder, const std::string& name, nlohmann::json document) {
  document["format"] = kJournalFormat;
  document["boot_id"] = this_boot();
  return folder.write(name, json_line(document) + '\n');
}

}  // namespace

bool Journal::is_from_earlier_boot() const {
  return boot_id != this_boot() && !boot_id.empty() && !this_boot().empty();
}

std::string journal_name(const CardRef& card) {
  return card.key() + std::string(kJournalSuffix);
}

std::vector<std::string> journals_in(const std::vector<std::string>& file_names) {
  std::vector<std::string> names = file_names;
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(kJournalSuffix); });
  return names;
}

Result<std::optional<Journal>> read_journal(const StateFolder& folder, const std::string& name) {
  return read_versioned<Journal>(folder, name, [&](const nlohmann::json& document) {
    Journal journal{document.at("boot_id").get<std::string>(), document.at("source").get<SourceOptions>(),
                    document.at("card").get<CardRef>(), document.at("saved").get<Settings>()};
    if (journal_name(journal.card) != name) throw std::invalid_argument("another card's");
    // Sources spell UUIDs differently, and within one boot the address is enough.
    journal.card.uuid.reset();
    return journal;
  });
}

Result<void> write_journal(const StateFolder& folder, const SourceOptions& source, const CardRef& card,
                           const Settings& saved) {
  return write_versioned(folder, journal_name(card), {{"source", source}, {"card", card}, {"saved", saved}});
}

Result<Settings> read_target(const StateFolder& folder, const CardRef& card) {
  return read_versioned<Settings>(folder, card.key() + ".target",
                                  [](const nlohmann::json& document) {
                                    return document.at("boot_id") == this_boot()
                                               ? document.at("target").get<Settings>()
                                               : Settings{};
                                  })
      .map([](const std::optional<Settings>& target) { return target.value_or(Settings{}); });
}

Result<void> write_target(const StateFolder& folder, const CardRef& card, const Settings& target) {
  const std::string name = card.key() + ".target";
  return target == Settings{} ? folder.remove(name) : write_versioned(folder, name, {{"target", target}});
}

}  // namespace wattlap
