#include "base/text.hpp"

#include <gtest/gtest.h>

namespace wattlap {
namespace {

TEST(Text, PrintableLetsNoEscapeSequenceThrough) {
  EXPECT_EQ(printable("a\x1b[2J\nb"), "a\\x1b[2J\\x0ab");
  EXPECT_EQ(printable("\xC2\x9B"), "\\x9b");
  EXPECT_EQ(printable(std::string{'\xE2', '\x80', '\xAE'}), "\\u202e");
  EXPECT_EQ(printable("é 漢 🙂"), "é 漢 🙂");
}

TEST(Text, BrokenUtf8IsReplaced) {
  EXPECT_EQ(valid_utf8("a\xFFz"), "a\uFFFDz");
  EXPECT_EQ(valid_utf8("\xC0\x80"), "\uFFFD");
  EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "\uFFFD");
  EXPECT_EQ(valid_utf8("\xE6\xBC"), "\uFFFD");
}

TEST(Text, CutsBetweenCharacters) {
  EXPECT_EQ(first_characters("é漢z", 2), "é漢");
  EXPECT_EQ(first_characters("ab", 5), "ab");
  EXPECT_EQ(count_characters("é漢z"), 3U);
}

TEST(Text, NamesCardsInRanges) {
  EXPECT_EQ(name_cards({3}), "card 3");
  EXPECT_EQ(name_cards({0, 1, 2, 3, 6, 8, 9}), "cards 0-3,6,8-9");
}

}  // namespace
}  // namespace wattlap
