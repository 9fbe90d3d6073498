// Takes what identifies a card out of text that is to be shared.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "inspect/examination.hpp"

namespace wattlap {

/// Blanks the value of every JSON key, or "key: value" line, that names a serial number or a UUID.
std::string without_serials(std::string_view text);

/// In lower case and without "GPU-" or "MIG-". AMD's also in decimal, as the kernel's topology gives it.
std::set<std::string> known_ids(const Examination& examination);

/// For the ids that no key announces, such as those that a message quotes from a mask.
std::string without_ids(std::string_view text, const std::set<std::string>& ids);

}  // namespace wattlap
