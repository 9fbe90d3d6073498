#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wattlap {

std::string_view trim(std::string_view text);

/// Keeps empty parts, so "a,,b" has three and "" has one.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// ASCII only, whatever the locale.
std::string to_lower(std::string_view text);

/// Replaces whatever is not valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);

/// In Unicode's form NFC, so that names which look the same are the same. What is not UTF-8 stays as it is.
std::string normalized(std::string_view text);

/// The first `characters` code points of valid UTF-8.
std::string_view first_characters(std::string_view text, std::size_t characters);

/// At most `characters` long, with an ellipsis where it was cut.
std::string shortened(std::string_view text, std::size_t characters);

std::size_t count_characters(std::string_view text);

/// One line that is safe to print: control characters, and those that reorder text, are spelled out.
std::string printable(std::string_view text);

/// The same, with another way of spelling them out.
std::string spell_unprintable(std::string_view text, std::string (*spell)(unsigned code_point));

/// One cell. Text that a spreadsheet would run as a formula gets an apostrophe before it.
std::string escape_csv(std::string_view text);

/// Sorted numbers as "0-3,6".
std::string number_ranges(const std::vector<int>& numbers);

/// "card 3" or "cards 0-3,6".
std::string name_cards(const std::vector<int>& numbers);

/// "1 window" or "2 windows".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace wattlap
