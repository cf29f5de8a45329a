// Files as people really write and save them, and files that are wrong.
#include "codec/documents.h"

#include "base/text.h"
#include "codec/document_types.h"
#include "codec/json.h"
#include "codec/yaml.h"
#include "support/checks.h"

namespace gpuyard::codec {
namespace {

using namespace std::string_literals;

JobSpec only_job(std::string_view bytes) {
  const auto documents = must(read_documents("job.yaml", bytes));
  EXPECT_EQ(documents.size(), 1U);
  return std::get<JobSpec>(documents.at(0).body);
}

std::string complaint(std::string_view bytes) {
  return refusal(read_documents("job.yaml", bytes));
}

std::string utf16(std::u16string_view units, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : units) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Documents, HoweverAFileIsSavedItReadsLikeACleanOne) {
  const std::string clean = "kind: Job\nname: 训练\ngpus: A100:2\ncommand: |\n  a\n  b\n";
  const std::u16string wide =
      u"kind: Job\r\nname: 训练\r\ngpus: A100:2\r\ncommand: |\r\n  a\r\n  b\r\n";
  const std::map<std::string, std::string> files = {
      {"BOM", "\xef\xbb\xbf" + clean},
      {"CRLF", joined(split(clean, '\n'), "\r\n")},
      {"UTF-16LE", "\xff\xfe" + utf16(wide, false)},
      {"UTF-16BE", "\xfe\xff" + utf16(wide, true)},
      {"UTF-16 without a mark", utf16(wide, false)},
      {"GB18030", "kind: Job\nname: \xd1\xb5\xc1\xb7\ngpus: A100:2\ncommand: |\n  a\n  b\n"},
      {"empty documents", "---\n---\n# nothing\n---\n" + clean + "---\n{}\n---\n"},
      {"full-width colon", "kind: job\nname: 训练\ngpus: A100：2\ncommand: |\n  a\n  b\n"},
      {"JSON", R"({"kind":"Job","version":1,"name":"训练","gpus":"A100:2","command":"a\nb\n"})"},
  };
  for (const auto& [how, bytes] : files) {
    EXPECT_EQ(to_json(only_job(bytes)), to_json(only_job(clean))) << how;
  }
  EXPECT_EQ(only_job(clean).name, "训练");
}

TEST(Documents, AFileWithNothingInItHasNone) {
  for (const char* bytes : {"", "\n", "\xef\xbb\xbf", "\xff\xfe", "# later\n", "---\n", "[]"}) {
    EXPECT_TRUE(must(read_documents("job.yaml", bytes)).empty());
  }
}

TEST(Documents, AValuesTypeComesFromItsField) {
  const JobSpec job = only_job("kind: Job\nname: no\nenv: {V: 12.10, O: 010}\nrequeue: no\n");
  EXPECT_EQ(job.name, "no");
  EXPECT_EQ(job.env, (Environment{{"V", "12.10"}, {"O", "010"}}));
  EXPECT_FALSE(job.requeue);
  EXPECT_TRUE(only_job("{kind: Job, command: ls}").command->script);
  EXPECT_FALSE(only_job("{kind: Job, command: [ls]}").command->script);
  EXPECT_EQ(only_job(R"({"kind": "Job", "name": "\ud83d\ude00"})").name, "😀");
}

TEST(Documents, AnchorsAndMergesWork) {
  const auto documents =
      must(read_documents("f", "- &a {kind: Job, name: a, retries: 2}\n- {<<: *a, name: b}\n"));
  const auto& second = std::get<JobSpec>(documents.at(1).body);
  EXPECT_EQ(second.name, "b");
  EXPECT_EQ(second.retries, 2);
}

TEST(BadInput, GetsFileLineFieldAndASuggestion) {
  const std::map<std::string, std::string> cases = {
      {"kind: Pool\n---\nkind: Job\nmemroy: 2G\n",
       R"(job.yaml:4: memroy: Job has no such key; did you mean "memory"?)"},
      {"kind: Job\r\n\r\nmemory: 20\r\n", R"(job.yaml:3: memory: "20" needs a unit, as in 20G)"},
      {"kind: Job\nsim:\n  at: 1m\n  runs: soon\n", "job.yaml:4: sim.runs: "},
      {"kind: Job\nafter:\n- a\n- [b]\n", "job.yaml:4: after[1]: expected one value, not a list"},
      {"kind: Cluster\nname: c\nprices:\n  T4: 1\n  t-4: 2\n",
       "job.yaml:5: prices.t-4: is priced twice"},
      {"kind: Job\nname: a\nname: b\n", "job.yaml:3: name: is given twice"},
      {"kind: Job\nkind: Job\n", "put a line of --- between documents"},
      {"kind: Jbo\n", R"(did you mean "Job"?)"},
      {"name: a\n", "job.yaml:1: kind: is missing"},
      {"kind: Team\n", "job.yaml:1: name: is missing"},
      {"kind: Job\nversion: 2\n", "job.yaml:2: version: this release reads only version 1"},
      {"kind: Job\nenv:\n\tA: b\n", "indent with spaces, not tabs"},
      {"kind: Job\nname：a\ngpus: 1\n", "job.yaml:2: this is not YAML"},
      {"kind: Job\ncommand: echo a: b\n", "in quotes"},
      {"kind: Job\nname: *nowhere\n", "job.yaml:2: no anchor"},
      {"just words\n", "job.yaml:1: expected lines of"},
      {"\177ELF\2\1\1\0\0"s, "job.yaml: this is not text"},
  };
  for (const auto& [file, expected] : cases) EXPECT_MENTIONS(complaint(file), expected);
}

TEST(BadInput, WhatIsNotBuiltYetIsRefusedByName) {
  EXPECT_MENTIONS(complaint("kind: Service\n"), "name: is missing");
}

TEST(BadInput, OverflowingNumbersAreRefusedInEveryKindOfField) {
  for (const char* line :
       {"retries: 4294967297", "array: 99999999999999999999", "memory: 16777216T", "cpus: 1e400",
        "time: 9223372036854775807s", "gpus: A100:18446744073709551617", "retries: -1"}) {
    EXPECT_MENTIONS(complaint(text("kind: Job\n{}\n", line)),
                    text("job.yaml:2: {}: ", split(line, ':')[0]));
  }
  EXPECT_MENTIONS(complaint("{kind: Cluster, name: c, prices: {T4: 1000001}}"),
                  "prices.T4: is more");
}

TEST(BadInput, AnAliasBombMeetsAStatedLimit) {
  std::string bomb = "a0: &a0 [x]\n";
  for (int level = 1; level < 20; ++level) {
    const std::vector<std::string> nine(9, text("*a{}", level - 1));
    bomb += text("a{0}: &a{0} [{1}]\n", level, joined(nine, ","));
  }
  EXPECT_MENTIONS(complaint(bomb), "more than 1000000 values");
  const std::string wide = text("a: &a {}\nb: [{}]\n", std::string(1 << 20, 'x'),
                                joined(std::vector<std::string>(100'000, "*a"), ","));
  EXPECT_MENTIONS(complaint(wide), "64M of text");
}

TEST(BadInput, HugeAndDeepDocumentsMeetStatedLimits) {
  EXPECT_MENTIONS(complaint(std::string(max_file_size.count + 1, '#')), "larger than 8M");
  EXPECT_MENTIONS(complaint(std::string(1'000'000, '[')), "nested more than 32 deep");
  EXPECT_MENTIONS(refusal(parse_json(std::string(1'000'000, '['))), "nested more than 32 deep");
  std::string chain = "a0: &a0 [x]\n";
  for (int level = 1; level < 100; ++level)
    chain += text("a{0}: &a{0} [*a{1}]\n", level, level - 1);
  EXPECT_MENTIONS(complaint(chain), "nested more than 32 deep");
}

TEST(BadInput, EscapeCodesAreRefusedInNamesAndNeverEchoed) {
  for (const char* file : {R"({kind: Team, name: "a\e[2J"})", R"({kind: Job, "\e[2J": 1})",
                           R"({kind: Job, env: {"\e[2J": []}})", R"({kind: "\e[2J"})"}) {
    EXPECT_MENTIONS(complaint(file), R"(\x1b[2J)");
    EXPECT_EQ(complaint(file).find('\x1b'), std::string::npos);
  }
}

TEST(BadInput, AFileCutOffOrDamagedAnywhereIsReadOrLocated) {
  const std::string file =
      "kind: Job\nname: &n \"训\\u7ec3\"\nenv: {A: *n, <<: {B: c}}\nafter: [1, x]\ncommand: |\n  "
      "ls\n"
      "---\nkind: Cluster\nname: c\nprices:\n  T4: 1.5\n";
  for (std::size_t at = 0; at < file.size(); ++at) {
    std::vector<std::string> variants = {file.substr(0, at)};
    for (const char stray : "[{:&*\"\n\t\xff") variants.emplace_back(file)[at] = stray;
    for (const std::string& variant : variants) {
      if (const auto read = read_documents("f", variant); !read) {
        ASSERT_EQ(read.error().file, "f") << variant;
        ASSERT_EQ(read.error().fault, Fault::invalid) << variant;
      }
    }
  }
}

TEST(Yaml, EverySettingReadsBackAsItWasWritten) {
  const std::vector<Setting> settings = {
      Pool{"€", 5s, 1h, QueueOrder::fifo, Runtime{"cann"}},
      Cluster{"no", Supply::cafe, {{"*", {1}}, {"A100", {8'000'000}}}, {"/a b", "/c,d"}},
      Team{"null", std::vector<std::string>{}},
      Team{.name = "a",
           .quota = {{"A100", {1'500'000}}},
           .limit = {{"*", whole_cards(4)}},
           .user_limit = {{"T4", {1}}},
           .weight = 0.5,
           .max_time = 48h,
           .department = "b",
           .home = {"n"}},
      Allotment{
          "x", "a", {{"T4", whole_cards(2)}}, "b", {}, Moment{Time(48h)}, Approval::requested},
      Booking{"class", "a", {{"T4", whole_cards(2)}}, {.after = 1h}, {Time(48h)}},
      User{"李: #1", {}, Role::lead, "-li"},
      GpuModel{"X1", Vendor::amd, "X", mib(16'000), mib(15'999), {{"A", Form::sxm}, {"B", {}}}},
  };
  for (const Setting& setting : settings) {
    const std::string yaml = to_yaml(must(parse_json(to_json(setting))));
    EXPECT_TRUE(std::get<Setting>(must(read_documents("f", yaml)).at(0).body) == setting) << yaml;
  }
}

TEST(Yaml, AwkwardTextSurvivesARoundTrip) {
  for (const char* awkward :
       {"",         "~",   "null",   " a ",    "a: b",   "# c",     "- d",
        "<<",       "---", "...",    "*e",     "'f\"",   "g\nh\t",  "\\",
        "\x1b\x7f", "😀",  "\u0085", "\u2028", "\u00a0", "\ufeffi", "\uffff"}) {
    Value map;
    map.set(awkward, Value::of(awkward));
    map.member("list").append(Value::of(awkward));
    const std::string yaml = to_yaml(map);
    const auto read = parse_documents("f", yaml);
    ASSERT_TRUE(read) << yaml << refusal(read);
    EXPECT_EQ(read->at(0).items.at(0).key, awkward);
    EXPECT_EQ(read->at(0).items.at(0).scalar, awkward);
    EXPECT_EQ(read->at(0).items.at(1).items.at(0).scalar, awkward);
  }
}

TEST(Json, ALaterReleasesKeysArePassedOverOnlyWhenReadingLeniently) {
  const std::string json = R"({"name":"t","colour":{"r":[1]}})";
  EXPECT_EQ(must(from_json<Team>(json)).name, "t");
  EXPECT_MENTIONS(refusal(from_json<Team>(json, Reading::strict)), "colour: Team has no such key");
  for (const char* wrong : {"", "{", "{} {}", "[1,]", "\"\xff\""}) {
    EXPECT_MENTIONS(refusal(parse_json(wrong)), "not JSON");
  }
}

TEST(Documents, AMomentIsADateWithItsZoneOrADurationFromNow) {
  const auto read = [](std::string_view input) {
    const auto moment = from_json<Moment>(text(R"("{}")", input));
    return moment ? to_text(moment->as_of(Time(24h))) : refusal(moment);
  };
  EXPECT_EQ(read("2027-03-01T14:00+08:00"), "2027-03-01T06:00:00Z");
  EXPECT_EQ(read("2028-02-29 23:59:59-00:30"), "2028-03-01T00:29:59Z");
  EXPECT_EQ(read("1h30m"), "1970-01-02T01:30:00Z");
  EXPECT_MENTIONS(read("2027-03-01T14:00"), "lacks its zone");
  EXPECT_MENTIONS(read("2027-03-01"), "lacks its zone");
  for (const char* wrong : {"", "2", "friday", "2027-02-29T00:00Z", "2027-03-01T24:00Z",
                            "2027-3-1T00:00Z", "1969-12-31T00:00Z", "2027-03-01T00:00Zz"}) {
    EXPECT_MENTIONS(read(wrong), "is neither a date");
  }
}

TEST(Documents, AnAmountOfCardsIsExactAndBounded) {
  EXPECT_EQ(must(from_json<Cards>("0.000001")).count, 1);
  EXPECT_EQ(to_json(must(from_json<Cards>("2.50"))), "2.5");
  for (const char* wrong : {"-1", "10000001", "9223372036854775807", "0.0000001", "many"}) {
    EXPECT_MENTIONS(complaint(text("{{kind: Team, name: a, quota: {{T4: {}}}}}", wrong)),
                    "job.yaml:1: quota.T4: ");
  }
}

TEST(Json, MoneyNeverPassesThroughAFloat) {
  EXPECT_EQ(must(from_json<Money>("9007199254.740993")).count, 9'007'199'254'740'993);
  EXPECT_EQ(to_json(Money{180'000}), R"("0.18")");
}

TEST(Json, IndentingLeavesStringsAlone) {
  EXPECT_EQ(indented(R"({"a":["\",{"],"b":{}})"),
            "{\n  \"a\": [\n    \"\\\",{\"\n  ],\n  \"b\": {}\n}\n");
}

}  // namespace
}  // namespace gpuyard::codec
