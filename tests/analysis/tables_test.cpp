// Tables of a sweep, as people save them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/trials_from_tables.hpp"
#include "support/scratch_file.hpp"

namespace wattlap {
namespace {

const std::string header_row = "power_cap_w,time_s,energy_j\n";
const std::string caps_table =
    header_row + "500,20,8300\n700,12.5,8000\n900,10.5,8400\n1100,10.2,9000\n1400,10,10000\n";

std::string edited(std::string text, std::initializer_list<std::pair<std::string, std::string>> changes) {
  for (const auto& [from, to] : changes) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
  }
  return text;
}

std::string with_note(const std::string& note) {
  return edited(caps_table, {{"energy_j", "energy_j,note,note"}, {"8300", "8300," + note}});
}

std::string in_utf16(const std::string& ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

Result<Recommendation> read_table(const std::string& text) {
  return recommend_from_tables({ScratchFile(text).path}, {}, {});
}

TEST(Tables, EveryWayOfSavingGivesTheSameFigures) {
  const std::vector<std::array<double, 3>> expected{
      {500, 20, 8300}, {700, 12.5, 8000}, {900, 10.5, 8400}, {1100, 10.2, 9000}, {1400, 10, 10000}};
  const std::string tabs = edited(caps_table, {{",", "\t"}});
  for (const std::string& text : {
           caps_table,
           edited(caps_table, {{",", ";"}, {".", ","}}),
           edited(caps_table, {{"12.5", R"("12,5")"}, {"10.5", R"("10,5")"}, {"10.2", R"("10,2")"}}),
           "\xFF\xFE" + in_utf16(tabs, false),
           "\xFE\xFF" + in_utf16(tabs, true),
           in_utf16(tabs, false),
           "\ufeff" + edited(caps_table, {{"\n", "\r\n"}}),
           edited(caps_table, {{"\n", "\r"}}),
           edited(caps_table, {{header_row, "Power Cap (W), TIME_S ,Energy [J]\n"}}),
           "Sweep, May\n\n" + edited(caps_table, {{"\n9", "\n,,\n\n9"}}) + "# the end\n",
           edited(caps_table, {{"\n900", "\n\ufeff" + header_row + "900"}}),
           with_note("\"hot,\n\"\"very\"\"\""),
           with_note("\"\nhot\""),
           with_note(R"("hot" today)"),
           with_note("19\" rack"),
           with_note("caf\xE9"),
           edited(caps_table, {{header_row, header_row + "[W],[s],[J]\n"}}),
           edited(caps_table, {{"700,12.5,8000", R"(700 W, "12.5s" ,8000 J)"}}),
           edited(caps_table, {{"1400", "1\u202f400"}, {"10000", "10 000"}}),
           edited(caps_table, {{"1400", R"("1,400")"}, {"10000", R"("10,000.0")"}}),
           edited(caps_table, {{",", ";"}, {"12.5", "12.500"}, {".", ","}}),
       }) {
    const auto read = read_table(text);
    ASSERT_TRUE(read) << text << read.error().message;
    std::vector<std::array<double, 3>> figures;
    for (const SettingResult& row : read->settings)
      figures.push_back({row.setting, row.time_s.mean, row.energy_j.mean});
    EXPECT_EQ(figures, expected) << text;
  }
}

TEST(Tables, ABadOneNamesTheCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "no header row with time_s, energy_j"},
           {"PK\x03\x04", "save the table as CSV"},
           {"\xFF\xFE" + in_utf16(caps_table, false) + "x", "cut short or is not text"},
           {"Title\npower_cap_w;time_s;energy_kj\n", "line 2 lacks energy_j"},
           {"cap,time_s,energy_j\n", "neither power_cap_w nor core_clock_mhz"},
           {"power_cap_w,time_s,energy_j,Time (s)\n", "line 1 has time_s twice"},
           {caps_table + "time_s,power_cap_w,energy_j\n", "line 7 starts another table"},
           {caps_table + "600,1,5,900\n", "line 7 has more cells"},
           {caps_table + "600,\"1,900\n", "line 7 opens a quote"},
           {"power_cap_w,time_s,energy_j,note\n700,9,950,\n900,8,1,100,\n",
            "line 3 has more cells than line 2"},
           {caps_table + "600,0,900\n", "line 7: time_s is '0', but must be above 0"},
           {caps_table + "600,1,-9\n", "line 7: energy_j is '-9', but must be above 0"},
           {caps_table + "600,1,9 kJ\n", "line 7: energy_j is '9 kJ', which is not a plain number"},
           {caps_table + "600,1 ms,9\n", "not a plain number"},
           {caps_table + "600,1,inf\n", "not a plain number"},
           {caps_table + "600,1,1e300\n", "out of range"},
           {caps_table + "600,\"1,5\",9\n", "line 7: time_s is '1,5', but on line 3: time_s is '12.5'"},
           {edited(caps_table, {{"1400", R"("1,400")"}}),
            "line 6: power_cap_w is '1,400', where the comma may mark thousands"},
           {edited(caps_table, {{"1400", "1.400"}}),
            "line 6: power_cap_w is '1.400', and no card runs at 1.4 W"},
           {"power_cap_w;time_s;energy_j\n700;9;950\n900;8;1.100\n", "the point may mark thousands"},
       }) {
    const auto read = read_table(text);
    ASSERT_FALSE(read) << text;
    EXPECT_THAT(read.error().message, testing::HasSubstr(cause));
  }
}

}  // namespace
}  // namespace wattlap
