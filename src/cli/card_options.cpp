#include "cli/card_options.hpp"

#include "base/numbers.hpp"

namespace wattlap::cli {
namespace {

Result<std::string> parse_source(const std::string& text) {
  if (text != "auto" && text != "amd-smi")
    return fail("'{}' is not a source of this build; use auto or amd-smi", text);
  return text;
}

}  // namespace

std::vector<Option> card_options(SourceOptions& source, std::optional<CardList>& gpus) {
  return {
      {"--gpus", "LIST", "Numbers (0,2-3), PCI addresses, UUIDs or all. Default: what the masks leave",
       store(gpus, CardList::parse)},
      {"--source", "NAME", "How to read the cards: auto or amd-smi", store(source.source, parse_source),
       "WATTLAP_SOURCE"},
      {"--amd-smi", "PATH", "The amd-smi to run", store(source.amd_smi), "WATTLAP_AMD_SMI"},
      {"--sysfs-root", "DIR", "Where sysfs is mounted. Default: /sys", store(source.sysfs_root),
       "WATTLAP_SYSFS_ROOT"},
      {"--query-timeout", "DURATION", "The longest that one read may take. Default: 10s",
       store(source.query_timeout, parse_duration)},
  };
}

}  // namespace wattlap::cli
