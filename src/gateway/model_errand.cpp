// A request to a model: its answer is read on the way, metered, and resumed if it is cut.
#include <algorithm>

#include "base/text.h"
#include "gateway/errand.h"
#include "os/system.h"

namespace gpuyard::gateway {
namespace {

using codec::JsonObject;
using codec::JsonView;

constexpr std::size_t largest_answer = 128 << 20;
// What a chat template adds to a prompt, at the most.
constexpr std::int64_t template_tokens = 1024;

// The text of each choice, still escaped.
std::string text_in(const JsonObject& answer) {
  std::string all;
  for (const JsonView item : answer["choices"].items()) {
    const JsonObject choice(item);
    all.append(choice["text"].escaped()).append(JsonObject(choice["message"])["content"].escaped());
  }
  return all;
}

class ModelErrand final : public Errand {
 public:
  ModelErrand(Desk& desk, std::shared_ptr<Visit> visit, std::shared_ptr<Station> station, Pass pass,
              std::shared_ptr<const Query> query, std::int64_t set_aside, std::string citations)
      : Errand(desk, std::move(visit), std::move(station), std::move(pass)),
        query_(std::move(query)),
        set_aside_(set_aside),
        citations_(std::move(citations)) {
    wish_.prefixes = query_->prefixes();
    if (query_->streams()) transcript_.emplace(*query_, citations_);
  }

 private:
  void send() override {
    first_token_at_.reset();
    const std::string rewritten = transcript_ ? transcript_->next_request() : "";
    ask({"POST", path_of(query_->task()), "Content-Type: application/json\r\n",
         transcript_ ? rewritten : query_->body()});
  }

  void take(net::Message& answer) override {
    received_ += answer.body.size() -
                 std::min(answer.body.size(), std::exchange(buffered_, answer.body.size()));
    if (answer.status == 200 && transcript_ &&
        header_in(answer.headers, "content-type").starts_with("text/event-stream"))
      return take_events(answer);
    if (answer.body.size() > largest_answer) return fail(nonsense("is larger than 128M"));
    if (!answer_claim_) answer_claim_ = std::make_shared<Claim>(desk_.mailbox);
    if (!answer_claim_->resize(answer.body.size()))
      return fail(overloaded("the gateway holds too many large answers; try again shortly"));
    if (!answer.done) return;
    buffered_ = 0;
    answer.status == 200 && !has_begun() ? take_whole(answer) : take_refusal(answer);
  }

  void take_events(net::Message& answer) {
    const std::int64_t before = transcript_->tokens_so_far();
    std::string events = transcript_->take(answer.body);
    answer.body.clear();
    buffered_ = 0;
    if (transcript_->tokens_so_far() > before) {
      const Instant now = Instant::clock::now();
      note_progress();
      note_first_token(now);
      if (!first_token_at_)
        std::tie(first_token_at_, tokens_at_first_) = std::pair(now, transcript_->tokens_so_far());
    }
    if (transcript_->has_ended()) return end_stream(std::move(events));
    pass_on(std::move(events));
    if (!transcript_->error() && !answer.done) return;
    if (transcript_->is_whole()) return end_stream(transcript_->closing_events());
    if (!transcript_->error()) return on_cut(Cut::broken);
    const std::string why = *transcript_->error();
    if (!try_another()) fail({502, "replica_error", why});
  }

  void pass_on(std::string events) {
    if (!events.empty() && !has_begun()) {
      begin_answer({200,
                    {{"content-type", "text/event-stream"},
                     {"cache-control", "no-store"},
                     {"x-accel-buffering", "no"}}});
    }
    write(std::move(events));
  }

  void end_stream(std::string last_events) {
    const Instant now = Instant::clock::now();
    if (first_token_at_)
      backend_->note_speed(transcript_->tokens_so_far() - tokens_at_first_, now - *first_token_at_,
                           now);
    charge(transcript_->tokens(), transcript_->escaped_text());
    pass_on(std::move(last_events));
    visit_->reply->finish();
    finish(Ending::answered);
  }

  void take_whole(net::Message& whole) {
    const auto json = JsonView::of(whole.body);
    if (!json || !json->is_object()) {
      if (!try_another()) fail(nonsense("is not a JSON object"));
      return;
    }
    const JsonObject fields(*json);
    const auto counted = tokens_in(fields["usage"]);
    const std::string words = !counted || pass_.logs_prompts ? text_in(fields) : "";
    const Tokens tokens =
        counted ? *counted : Tokens{query_->estimated_tokens(), estimate_tokens(words), true};
    const Instant now = Instant::clock::now();
    backend_->note_speed(query_->task() == Task::embedding ? tokens.input : tokens.output,
                         now - sent_at_, now);
    charge(tokens, words);
    const std::string model = codec::json_string(query_->model());
    if (fields["model"].text() != model || !citations_.empty())
      whole.body = fields.with({{"model", model}, {"citations", citations_}});
    answer({200,
            {{"content-type", "application/json"}, {"cache-control", "no-store"}},
            std::move(whole.body)});
    finish(Ending::answered);
  }

  // Engines say what is wrong with a request in nearly OpenAI's way.
  void take_refusal(const net::Message& refusal) {
    const int status = refusal.status;
    const bool of_the_request = status >= 400 && status < 500 && status != 401 && status != 429;
    if (!of_the_request && try_another()) return;
    if (status == 401)
      return fail(nonsense("refuses the replica's key; it must take $GPUYARD_REPLICA_KEY, or any"));
    if (status < 400) return fail(nonsense(text("has the status {}", status)));
    const JsonObject fields(JsonView::of(refusal.body).value_or(JsonView()));
    const JsonObject error(fields["error"]);
    Complaint complaint{status, "replica_error"};
    for (const JsonView said :
         {error["message"], fields["error"], fields["message"], fields["detail"]}) {
      if (complaint.message.empty()) complaint.message = said.string();
    }
    if (complaint.message.empty()) complaint.message = text("the replica answered {}", status);
    if (has_begun()) return fail(complaint);
    settle_unfinished(/*client_left=*/false);
    net::Response response = response_to(complaint);
    if (error["message"].is_string()) response.body = refusal.body;
    answer(std::move(response));
    finish(of_the_request ? Ending::neither : Ending::failed);
  }

  Complaint nonsense(std::string_view what) const {
    return {502, "replica_error", text("the answer of {} {}", quoted(query_->model()), what)};
  }

  bool prepare_again() override {
    buffered_ = 0;
    if (!transcript_) return true;
    if (transcript_->is_whole()) {
      if (station_->has_other_than(*backend_, wish_) && transcript_->start_over_to_count())
        return true;
      end_stream(transcript_->closing_events());
      return false;
    }
    const bool resumes = station_->spec.resume.value_or(backend_->replica.resumes) &&
                         transcript_->is_plain_text() && query_->can_be_resumed();
    if (!transcript_->is_blank() && !resumes) return false;
    transcript_->start_over();
    return true;
  }

  void break_off(const Complaint& complaint) override {
    write(transcript_->is_whole() ? transcript_->closing_events()
                                  : "data: " + body_of(complaint) + "\n\n");
    visit_->reply->finish();
  }

  // A client pays for what it was sent, and for a prompt that it left a replica working on.
  void settle_unfinished(bool client_left) override {
    if (transcript_ && !transcript_->is_blank()) {
      Tokens tokens = transcript_->tokens();
      tokens.estimated = true;
      return charge(tokens, transcript_->escaped_text());
    }
    if (client_left && backend_) return charge({query_->estimated_tokens(), 0, true}, "");
    if (pass_.allowance) pass_.allowance->spend(-set_aside_);
  }

  // A stranger's replica is believed only as far as the bytes bear it out.
  void charge(Tokens tokens, std::string_view escaped_text) {
    if (!backend_->trusted) {
      tokens.input = std::min(tokens.input, std::ssize(query_->body()) + template_tokens);
      tokens.output = std::min(tokens.output, static_cast<std::int64_t>(received_));
    }
    desk_.meter.record(pass_.client, station_->spec, *backend_, tokens);
    if (pass_.allowance) pass_.allowance->spend(tokens.input + tokens.output - set_aside_);
    if (!pass_.logs_prompts) return;
    const auto& [user, team, key] = pass_.client;
    const std::string words = text("\"{}\"", escaped_text);
    desk_.meter.log({.at = os::now(),
                     .team = team,
                     .user = user,
                     .key = key,
                     .service = station_->spec.name,
                     .request = (*visit_->query)->body(),
                     .answer = JsonView::of(words)->string()});
  }

  const std::shared_ptr<const Query> query_;
  const std::int64_t set_aside_;
  const std::string citations_;
  std::optional<Transcript> transcript_;
  std::size_t received_ = 0;
  std::size_t buffered_ = 0;               // of that, what is still in the answer's body
  std::optional<Instant> first_token_at_;  // from the present replica
  std::int64_t tokens_at_first_ = 0;
};

}  // namespace

void ask_model(Desk& desk, std::shared_ptr<Visit> visit, std::shared_ptr<Station> station,
               Pass pass, std::shared_ptr<const Query> query, std::int64_t set_aside,
               std::string citations) {
  Errand::begin(std::make_unique<ModelErrand>(desk, std::move(visit), std::move(station),
                                              std::move(pass), std::move(query), set_aside,
                                              std::move(citations)));
}

}  // namespace gpuyard::gateway
