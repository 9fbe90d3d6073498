#include "base/json_writer.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

namespace wattlap {
namespace {

TEST(JsonWriter, KeepsFiguresShortAndTextSafeToPrint) {
  JsonWriter json;
  {
    const auto object = json.object();
    json.key("list").value(std::vector{0.3, 700.0, HUGE_VAL});
    const auto line = json.key("line").one_line_object();
    json.key("caf\u00e9").value("a, \"b\"\n\x7f\xff");
    json.key("none").value(std::vector<int>());
  }
  EXPECT_EQ(json.take(),
            "{\n  \"list\": [0.3, 700.0, null],\n  \"line\": {\"caf\u00e9\": \"a, "
            "\\\"b\\\"\\n\\u007f\ufffd\", \"none\": []}\n}\n");
}

}  // namespace
}  // namespace wattlap
