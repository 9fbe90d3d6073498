#include "inspect/redaction.hpp"

#include <algorithm>
#include <array>

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr std::array kSerialWords{"serial", "uuid", "cuid", "fru_id", "unique_id", "hive_id"};
constexpr std::size_t kShortestId = 8;

/// How long the id is that starts at `at`, or 0. A mask may give only the start of a "GPU-..." name.
std::size_t id_length(std::string_view lower, std::size_t at, const std::set<std::string>& ids) {
  const std::string_view rest = lower.substr(at);
  if (lower.substr(0, at).ends_with("gpu-") || lower.substr(0, at).ends_with("mig-")) {
    const std::size_t length = std::min(rest.find_first_not_of("0123456789abcdef-"), rest.size());
    const bool is_word = length < rest.size() && rest[length] >= 'a' && rest[length] <= 'z';
    if (length >= kShortestId || (length > 0 && !is_word)) return length;
  }
  const auto id =
      std::find_if(ids.begin(), ids.end(), [&](const std::string& each) { return rest.starts_with(each); });
  return id == ids.end() ? 0 : id->size();
}

}  // namespace

std::string without_serials(std::string_view text) {
  const std::string lower = to_lower(text);
  std::string kept;
  for (std::size_t at = 0; at < text.size();) {
    const bool at_word = std::any_of(kSerialWords.begin(), kSerialWords.end(), [&](std::string_view word) {
      return std::string_view(lower).substr(at).starts_with(word);
    });
    if (!at_word) {
      kept += text[at++];
      continue;
    }
    // The rest of the key, then what parts it from its value, then the value.
    const std::size_t key_end =
        std::min(lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at), text.size());
    const std::size_t start = std::min(text.find_first_not_of("\":= \t", key_end), text.size());
    const bool quoted = start > key_end + 1 && text[start - 1] == '"';
    const std::size_t end = std::min(text.find_first_of(quoted ? "\"\n" : ",}\n", start), text.size());
    kept.append(text.substr(at, start - at)).append(quoted ? "removed" : "0");
    at = end;
  }
  return kept;
}

std::set<std::string> known_ids(const Examination& examination) {
  std::set<std::string> ids;
  const auto add = [&](const std::string& name) {
    std::string id = to_lower(name);
    if (id.starts_with("gpu-") || id.starts_with("mig-")) id.erase(0, 4);
    // A placeholder, which is mostly zeros, would match ordinary numbers.
    if (id.size() - std::min(id.find_first_not_of('0'), id.size()) < kShortestId) return;
    if (const auto number = parse_integer<std::uint64_t>(id, 16)) ids.insert(std::to_string(*number));
    ids.insert(std::move(id));
  };
  for (const SourceFindings& source : examination.sources) {
    for (const CardFindings& each : source.cards) {
      for (const Partition& partition : each.card.partitions) {
        add(partition.uuid.value_or(""));
        add(partition.runtime_uuid.value_or(""));
        std::for_each(partition.instance_uuids.begin(), partition.instance_uuids.end(), add);
      }
    }
  }
  return ids;
}

std::string without_ids(std::string_view text, const std::set<std::string>& ids) {
  const std::string lower = to_lower(text);
  std::string kept;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = id_length(lower, at, ids);
    if (length == 0) {
      kept += text[at++];
      continue;
    }
    // A number stays one, so that JSON stays valid.
    const bool is_number = !kept.ends_with('-') && lower.find_first_not_of("0123456789", at) >= at + length;
    kept += is_number ? "0" : "removed";
    at += length;
  }
  return kept;
}

}  // namespace wattlap
