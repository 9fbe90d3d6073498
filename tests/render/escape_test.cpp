#include "render/escape.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "render/table.hpp"
#include "render/watch_view.hpp"

namespace wattlap {
namespace {

TEST(Escape, MarkupStaysText) {
  EXPECT_EQ(escape_markup("<b a=\"x\">'&\x1b"), R"(&lt;b a=&quot;x&quot;&gt;&#39;&amp;\x1b)");
}

TEST(Escape, MarkdownStaysText) {
  EXPECT_EQ(escape_markdown("[a](b) *c* | @d"), R"(\[a\]\(b) \*c\* \| @&#8288;d)");
  EXPECT_EQ(escape_markdown("- p99_ttft at 1.5"), R"(\- p99_ttft at 1.5)");
}

TEST(Escape, ACellIsNeverAFormulaAndANumberKeepsItsSign) {
  const Table table{.columns = {{"name"}, {"change"}},
                    .rows = {{"=1+1", Cell::number(-0.5)}, {"a,b", Cell::number({})}}};
  EXPECT_EQ(to_csv(table), "name,change\n'=1+1,-0.5\n\"a,b\",\n");
}

TEST(WatchView, KeepsItsColumnsThroughTheDaemonsCache) {
  LiveCard card{{.power_w = 699.25, .vram_fraction = 0.5, .hotspot_c = 71, .power_cap_w = 700}, 0.25};
  card.sample.sclk.add_die(950, 500, 2400);
  EXPECT_EQ(watch_csv({.time_unix = 1, .cards = {unpack(pack(card))}}, true),
            "time_unix,gpu,power_w,power_cap_w,sclk_mhz,sclk_max_mhz,power_throttle_fraction,gpu_busy_"
            "fraction,vram_fraction,hotspot_c\n"
            "1.000,0,699.25,700,950,2400,0.25,,0.5,71\n");
}

}  // namespace
}  // namespace wattlap
