#include "codec/json_view.h"

#include <random>

#include "codec/json.h"
#include "support/checks.h"

namespace gpuyard::codec {
namespace {

TEST(JsonView, ValuesKeepTheirOwnText) {
  const JsonObject object(
      must(JsonView::of(R"( {"a" : 1.50e3, "b":[ "x\\", {"c":"]\""} ,7], "\u0064":"\u4f60"} )")));
  EXPECT_EQ(object["a"].text(), "1.50e3");
  EXPECT_EQ(object["a"].integer(), std::nullopt);
  const auto items = object["b"].items();
  ASSERT_EQ(items.size(), 3);
  EXPECT_EQ(items[0].string(), "x\\");
  EXPECT_EQ(JsonObject(items[1])["c"].string(), "]\"");
  EXPECT_EQ(items[2].integer(), 7);
  EXPECT_EQ(object["d"].string(), "你");
  EXPECT_TRUE(object["missing"].is_null());
}

TEST(JsonView, AChangeReplacesEverySpellingOfItsKey) {
  const JsonObject object(must(JsonView::of(R"({"k":1,"x":[ 2 ],"\u006b":3,"gone":4})")));
  EXPECT_EQ(object["k"].integer(), 3);
  EXPECT_EQ(object.with({{"k", "5"}, {"gone", ""}}), R"({"x":[ 2 ],"k":5})");
}

TEST(JsonView, NestingIsBounded) {
  EXPECT_TRUE(JsonView::of(std::string(128, '[') + std::string(128, ']')));
  EXPECT_FALSE(JsonView::of(std::string(129, '[') + std::string(129, ']')));
}

std::size_t count_values(JsonView value) {
  std::size_t count = 1;
  for (const JsonView item : value.items()) count += count_values(item);
  for (const JsonObject object(value); const auto& member : object.members())
    count += count_values(member.value);
  return count;
}

std::size_t count_values(const Value& value) {
  std::size_t count = 1;
  for (const Value& item : value.items) count += count_values(item);
  return count;
}

TEST(JsonView, ItAgreesWithTheOtherParserOnDamagedText) {
  const std::string sound = R"({"a":[1,-2.5e1,true,null,{"":"\\\"\u0041\n"},[]],"b": {"c":false}})";
  const std::string_view marks = "{}[]\",:\\ 0-.etn\n";
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string json = sound;
    for (auto left = 1 + random() % 3; left > 0; --left)
      json.replace(random() % json.size(), random() % 3, random() % 2,
                   marks[random() % marks.size()]);
    const auto view = JsonView::of(json);
    const auto tree = parse_json(json);
    ASSERT_EQ(view.has_value(), tree.has_value()) << json;
    if (!view) continue;
    ++accepted;
    ASSERT_EQ(count_values(*view), count_values(*tree)) << json;
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace gpuyard::codec
