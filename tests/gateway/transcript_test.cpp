// Streams as engines send them, cut at every point.
#include "gateway/transcript.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "gateway/statistics.h"
#include "support/checks.h"

namespace gpuyard::gateway {
namespace {

using testing::HasSubstr;
using testing::Not;

std::shared_ptr<const Query> chat(std::string_view more = "") {
  return Query::read(
             Task::chat,
             text(
                 R"({{"model":"m","stream":true,"messages":[{{"role":"user","content":"hi"}}]{}}})",
                 more))
      .value();
}

std::string event(std::string_view delta, std::string_view finish = "null",
                  std::string_view id = "a") {
  return text(R"(data: {{"id":"{}","model":"m","choices":[{{"delta":{{{}}},"finish_reason":{}}}]}})"
              "\n\n",
              id, delta, finish);
}

std::string word(std::string_view escaped, std::string_view id = "a") {
  return event(text(R"("content":"{}")", escaped), "null", id);
}

TEST(Transcript, ItDoesNotMatterWhereTheBytesAreSplit) {
  const auto query = chat();
  const std::string plain = word("你") + word("\\n") + event("", "\"stop\"") + "data: [DONE]\n\n";
  const std::string stream = joined(split(plain, '\n'), "\r\n");
  for (std::size_t at = 0; at < stream.size(); ++at) {
    Transcript transcript(*query, "");
    std::string out = transcript.take(stream.substr(0, at));
    out += transcript.take(stream.substr(at));
    ASSERT_EQ(out, plain) << at;
    ASSERT_TRUE(transcript.has_ended());
  }
}

TEST(Transcript, HalfAnEventIsNeitherSentNorResumedFrom) {
  const auto query = chat(R"(,"max_tokens":9)");
  Transcript transcript(*query, "");
  EXPECT_EQ(transcript.take(word("a\\\"") + word("lost").substr(0, 70)), word("a\\\""));
  transcript.start_over();
  EXPECT_THAT(transcript.next_request(), HasSubstr(R"({"role":"assistant","content":"a\""}])"));
  EXPECT_THAT(transcript.next_request(), HasSubstr(R"("max_tokens":8)"));
  EXPECT_EQ(transcript.take(event(R"("role":"assistant")", "null", "b")), "");
  EXPECT_THAT(transcript.take(word("b", "b")), HasSubstr(R"("id":"a")"));
}

TEST(Transcript, AnEngineThatRepeatsWhatItWasGivenIsNotHeardTwice) {
  const auto query = chat();
  Transcript transcript(*query, "");
  transcript.take(word("the text that was sent"));
  transcript.start_over();
  const std::string out = transcript.take(word("the text that was sent, and more", "b"));
  EXPECT_THAT(out, HasSubstr(R"("content":", and more")"));
  EXPECT_EQ(transcript.escaped_text(), "the text that was sent, and more");
}

TEST(Transcript, OneThatIsCutAfterItsLastTokenIsClosedWithoutAnotherReplica) {
  const auto query = chat(R"(,"max_tokens":2,"stream_options":{"include_usage":true})");
  Transcript transcript(*query, "");
  transcript.take(word("a"));
  EXPECT_FALSE(transcript.is_whole());
  transcript.take(word("b"));
  ASSERT_TRUE(transcript.is_whole());
  const std::string end = transcript.closing_events();
  EXPECT_THAT(end, HasSubstr(R"("finish_reason":"length")"));
  EXPECT_THAT(end, HasSubstr(R"("completion_tokens":2)"));
  EXPECT_TRUE(transcript.tokens().estimated);
}

TEST(Transcript, ReasoningCannotBeResumedButTheAnswerAfterItCan) {
  const auto query = chat();
  Transcript transcript(*query, "");
  transcript.take(event(R"("reasoning_content":"hm")"));
  EXPECT_FALSE(transcript.is_plain_text());
  transcript.take(word("so"));
  EXPECT_TRUE(transcript.is_plain_text());
}

TEST(Transcript, CitationsComeWithTheFirstEventAlone) {
  const auto query = chat();
  Transcript transcript(*query, R"([{"n":1}])");
  EXPECT_THAT(transcript.take(word("a")), HasSubstr(R"("citations":[{"n":1}])"));
  EXPECT_THAT(transcript.take(word("b")), Not(HasSubstr("citations")));
}

TEST(Transcript, WhatIsNoEventEndsItWithAnError) {
  const auto query = chat();
  for (const std::string& bytes :
       {std::string("data: {\n\n"), std::string("error: {\"message\":\"x\"}\n\n"),
        std::string(5 << 20, 'x')}) {
    Transcript transcript(*query, "");
    EXPECT_EQ(transcript.take(bytes + word("late").substr(0, 20)), "");
    EXPECT_TRUE(transcript.error());
  }
}

TEST(Query, OnlyOnePlainTextCanBeResumed) {
  EXPECT_TRUE(chat(R"(,"n":1,"echo":false,"response_format":{"type":"text"})")->can_be_resumed());
  for (const char* more : {R"(,"n":2)", R"(,"grammar":"x")", R"(,"tool_choice":"required")",
                           R"(,"messages":[{"role":"assistant","content":"x"}])"})
    EXPECT_FALSE(chat(more)->can_be_resumed()) << more;
}

TEST(Query, AnEstimateCountsAllTextAndNoPicture) {
  const auto query = chat(
      R"(,"messages":[{"content":"data: 78"},{"content":[{"text":"你好"},{"image_url":{"url":"data:12345678"}}]}])");
  EXPECT_EQ(query->estimated_tokens(), 4);
}

TEST(Query, PassagesJoinTheSystemMessageThatItHas) {
  const auto query = chat(
      R"(,"knowledge":"kb","messages":[{"role":"system","content":"be brief"},{"role":"user","content":[{"text":"why"}]}])");
  EXPECT_EQ(query->question(), "why\n");
  const auto grounded = query->grounded("a \"passage\"");
  EXPECT_THAT(grounded->body(), HasSubstr(R"("content":"be brief\n\na \"passage\"")"));
  EXPECT_THAT(grounded->body(), Not(HasSubstr("knowledge")));
}

TEST(Histogram, PercentilesAreWithinFivePercent) {
  Histogram times;
  for (int ms = 1; ms <= 1000; ++ms) times.add(1ms * ms);
  for (const double share : {0.5, 0.95, 0.99})
    EXPECT_NEAR(times.percentile(share).count(), share, share * 0.05);
}

}  // namespace
}  // namespace gpuyard::gateway
