// Units, text, tables and errors.
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "support/checks.h"

namespace gpuyard {
namespace {

TEST(Sizes, EverySpellingOfAUnitIsBinary) {
  for (const char* written : {"20G", "20GB", "20Gi", "20 GiB", "20g", "20480M", "２０Ｇ"}) {
    EXPECT_EQ(must(parse_size(written)), gib(20)) << written;
  }
  EXPECT_EQ(must(parse_size("1.5T")), gib(1536));
}

TEST(Sizes, WhatIsNoSizeOrTooLargeIsRefused) {
  EXPECT_EQ(refusal(parse_size("20")), R"("20" needs a unit, as in 20G or 20M)");
  for (const char* written : {"", "G", "-1G", "1X", "1.2.3G", "1025T", "99999999999999999999G"}) {
    EXPECT_EQ(fault_of(parse_size(written)), Fault::invalid) << written;
  }
}

TEST(Durations, PartsAddUp) {
  EXPECT_EQ(must(parse_duration("1h30m")), 90min);
  EXPECT_EQ(must(parse_duration("1.5H")), 90min);
  EXPECT_EQ(must(parse_duration("2d 1s 5ms")), 48h + 1005ms);
  EXPECT_EQ(must(parse_duration("0s")), 0s);
}

TEST(Durations, WhatIsNoDurationOrTooLongIsRefused) {
  EXPECT_MENTIONS(refusal(parse_duration("90")), "needs a unit");
  for (const char* written : {"", "h", "1h30", "-1s", "1w", "3650d1s", "9223372036854775807d"}) {
    EXPECT_EQ(fault_of(parse_duration(written)), Fault::invalid) << written;
  }
}

TEST(Money, IsExactToAMillionth) {
  EXPECT_EQ(to_text(must(parse_money("0.1")) + must(parse_money("0.2"))), "0.30");
  EXPECT_EQ(to_text(must(parse_money("256"))), "256.00");
  EXPECT_EQ(to_text(must(parse_money("0.000125000"))), "0.000125");
  EXPECT_EQ(to_text(Money{}), "0");
  EXPECT_MENTIONS(refusal(parse_money("0.0000001")), "more than 6 decimals");
  EXPECT_MENTIONS(refusal(parse_money("-1")), "negative");
  EXPECT_MENTIONS(refusal(parse_money("9223372036855")), "too large");
  EXPECT_MENTIONS(refusal(parse_money("1e")), "not a number");
  EXPECT_MENTIONS(refusal(parse_money("1e-7")), "more than 6 decimals");
  EXPECT_MENTIONS(refusal(parse_money("1e400")), "too large");
  EXPECT_EQ(parse_money("7.20E+00").value().count, 7'200'000);
  EXPECT_EQ(parse_money("5e-05").value().count, 50);
}

TEST(Units, WhatIsPrintedReadsBackTheSame) {
  for (std::int64_t count = 0; count < 60'000'000; count = 3 * count + 1) {
    for (const std::int64_t unit : {1, 1000, 1024}) {
      EXPECT_EQ(must(parse_size(to_text(Bytes{count * unit}))).count, count * unit);
      EXPECT_EQ(must(parse_money(to_text(Money{count * unit}))).count, count * unit);
      EXPECT_EQ(must(parse_duration(duration_text(Duration(count * unit)))).count(), count * unit);
    }
    EXPECT_EQ(must(parse_cpus(to_text(Cpus{count}))).count, count);
  }
}

TEST(Units, IntegersAreWholeAndWithinTheirBounds) {
  EXPECT_EQ(must(parse_integer("9223372036854775807", 0, INT64_MAX)), INT64_MAX);
  EXPECT_MENTIONS(refusal(parse_integer("9223372036854775808", 0, INT64_MAX)), "too large");
  EXPECT_MENTIONS(refusal(parse_integer("1.5", 0, 9)), "not a whole number");
  EXPECT_MENTIONS(refusal(parse_integer("10", 0, 9)), "use 0 to 9");
  EXPECT_MENTIONS(refusal(parse_cpus("65537")), "out of range");
}

TEST(Units, TablesGetRoundedFigures) {
  EXPECT_EQ(rough_size(mib(24'000)), "23.4G");
  EXPECT_EQ(rough_duration(3h + 12min + 59s), "3h12m");
}

TEST(UnitsDeathTest, ASumThatOverflowsStopsTheProgram) {
  EXPECT_DEATH((void)(Money{INT64_MAX} + Money{1}), "broken invariant");
}

TEST(Text, NothingThatSteersATerminalIsPrintable) {
  EXPECT_EQ(printable("a\x1b[2J\n\x7f"), R"(a\x1b[2J\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b"), "\\u009b");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
  EXPECT_EQ(printable("\xff"), R"(\xff)");
  EXPECT_EQ(printable("视觉组"), "视觉组");
  EXPECT_EQ(printable_lines("a\r\nb"), "a\\x0d\nb");
}

TEST(Text, LongInputIsQuotedShortAndCutBetweenCharacters) {
  std::string name = "x";
  for (int i = 0; i < 100; ++i) name += "训";
  EXPECT_TRUE(quoted(name).ends_with("训...\""));
  EXPECT_LT(quoted(name).size(), 130U);
}

TEST(Text, FoldingDropsCaseAndWidth) {
  EXPECT_EQ(narrowed("Ａ100：2"), "A100:2");
  EXPECT_EQ(folded("Ａ100 É"), "a100 é");
}

TEST(Text, OnlyALikelySlipGetsASuggestion) {
  const std::vector<std::string> known = {"A10", "A100", "memory", "retries"};
  EXPECT_EQ(nearest("A10O", known), "A100");
  EXPECT_EQ(nearest("memroy", known), "memory");
  EXPECT_EQ(nearest("retr", known), "retries");
  EXPECT_EQ(did_you_mean("colour", known), "");
}

TEST(Table, ColumnsLineUpForWideAndEscapedCharacters) {
  Table table({"NAME", "N"});
  table.add({"训练", "1"});
  table.add({"a\x1b", "2"});
  EXPECT_EQ(table.render(), "NAME   N\n训练   1\na\\x1b  2\n");
}

TEST(Errors, ReadAsFileLineFieldAndMessage) {
  Error error = in_field("jobs", in_field("[2]", in_field("gpus", invalid("no")))).value();
  EXPECT_EQ(to_text(error), "jobs[2].gpus: no");
  error.file = "job.yaml";
  error.line = 4;
  EXPECT_EQ(to_text(error), "job.yaml:4: jobs[2].gpus: no");
}

}  // namespace
}  // namespace gpuyard
