// What a benchmark prints, against what its user sees and means.
#include <gmock/gmock.h>

#include "launch/markers/line_reader.hpp"

namespace wattlap {
namespace {

/// The count of this output, which comes a few bytes at a time. 0 if there is none.
double count_of(const std::string& pattern, std::string_view output) {
  MarkerOptions options;
  EXPECT_TRUE(options.add_work("n=" + pattern));
  LineReader reader(options, nullptr);
  RedrawnCounts rows;
  LineScanner scanner({pattern}, [&](const Line& line) { reader.on_line(line, false, rows); });
  for (; !output.empty(); output.remove_prefix(std::min<std::size_t>(3, output.size())))
    scanner.feed(output.substr(0, 3), Instant::max());
  scanner.flush();
  return reader.take_counts().work["n"];
}

constexpr const char* kImages = R"((\d+) images)";

TEST(PrintedCount, ColourCodesAreNotText) {
  EXPECT_EQ(count_of(R"(images\D*(\d+))", "images: \033[1;32m500\033[0m\n"), 500);
  EXPECT_EQ(count_of(R"(^(\d+) images$)", "\033]0;9 images\a\033[2K5\033(B\033[m0 images\033[0m\r\n"), 50);
}

TEST(PrintedCount, IsTheWholeNumber) {
  for (const auto& [printed, number] : std::map<std::string, double>{{"1,281,167", 1281167},
                                                                     {"5.80911e+07", 58091100},
                                                                     {"1_281_167", 1281167},
                                                                     {"1\u202f281\u202f167", 1281167},
                                                                     {"12.5", 12.5}}) {
    EXPECT_EQ(count_of(kImages, "did " + printed + " images\n"), number) << printed;
    EXPECT_EQ(count_of(R"(images=(\d+))", "images=" + printed + ", done\n"), number) << printed;
  }
  EXPECT_EQ(count_of(R"(.*(\d+) images)", "167 images\n"), 167);
  EXPECT_EQ(count_of(R"(^\d+,(\d+),)", "3,128,777\n"), 128);
  EXPECT_EQ(count_of(R"(bs_(\d+))", "bs_128_256\n"), 128);
  EXPECT_EQ(count_of(kImages, "epoch 1 128 images...7\n"), 128);
}

TEST(PrintedCount, IsNoneWhereItIsRoundedOrInDoubt) {
  for (const std::string printed : {"1.3M", "12k", "1,5", "1.281", "1.281.167"})
    EXPECT_EQ(count_of(R"(images=(\d+))", "images=" + printed + "\n"), 0) << printed;
  EXPECT_EQ(count_of(kImages, "change: -5 images\n"), 0);
  EXPECT_EQ(count_of(kImages, "fp16,128 images\n"), 0);
}

TEST(PrintedCount, ARedrawnTotalCountsOnce) {
  EXPECT_EQ(count_of(kImages, "\r0 images\r10 images\r30 images\r30 images, done\n5 images\r\n5 images\n"),
            40);
  EXPECT_EQ(count_of(kImages, "10 images\b\b\b\b\b\b\b\b\b20 images\033[1G30 images\n"), 30);
  EXPECT_EQ(count_of(kImages, "a: 10 images\nb: 10 images\n\033[2Aa: 20 images\nb: 25 images\n"), 45);
  EXPECT_EQ(count_of("step", "step\rstep\nstep\n"), 2);
}

TEST(PrintedCount, ARedrawnLineThatIsNoRunningTotalIsRefused) {
  for (const double second : {32, 31}) {
    RedrawnCounts rows;
    EXPECT_EQ(rows.added_by({"batch 1"}, "n", 32), 32);
    EXPECT_FALSE(rows.added_by({"batch 2"}, "n", second));
  }
}

TEST(PrintedCount, MatchesInEitherUnicodeForm) {
  EXPECT_EQ(count_of("(\\d+) caf\u00e9s", "3 cafe\u0301s\n"), 3);
  EXPECT_EQ(count_of("(\\d+) cafe\u0301s", "3 caf\u00e9s\n"), 3);
}

TEST(ClientCounts, CountsThatCannotBothBeTrueAreFound) {
  const auto disagrees = [](double printed, double recounted, const std::string& saved) {
    ClientCounts client;
    client.add_printed("output_tokens", printed);
    client.add_printed("output_tokens_recounted", recounted);
    client.add_saved(parse_client_results(saved).value());
    return client.disagreement().has_value();
  };
  EXPECT_FALSE(
      disagrees(1000, 950, R"({"total_output_tokens": 1000, "total_output_tokens_retokenized": 950})"));
  EXPECT_TRUE(disagrees(1000, 20, R"({"total_output_tokens": 1000})"));
  EXPECT_TRUE(
      disagrees(1000, 950, R"({"total_output_tokens": 1000, "total_output_tokens_retokenized": 20})"));
  EXPECT_TRUE(disagrees(1000, 950, R"({"total_output_tokens": 500})"));
}

TEST(ResultFile, AnAnswerThatIsNotValidTextCostsNothing) {
  const auto results = parse_client_results(
      "{\"generated_texts\": [\"\\ud83d\", \"\xff\\\"}\"], \"errors\": [\"\", \"\\n\"], \"completed\": 1}");
  EXPECT_EQ(results.value().runs.at(0).counts.work.at("requests"), 1);
  EXPECT_EQ(results->failed_requests, 1);
  EXPECT_EQ(parse_client_results(R"({"completed": 4, "num_prompts": 10})").value().failed_requests, 6);
}

}  // namespace
}  // namespace wattlap
