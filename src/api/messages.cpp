#include "api/messages.h"

#include "codec/job_types.h"
#include "codec/node_types.h"

namespace gpuyard::codec {

using namespace api;

const Type& describe(Tag<PoolStatus> /*unused*/) {
  static const Record type(
      "Status",
      {
          field<&PoolStatus::version>("version"),
          field<&PoolStatus::url>("url", "at which other machines reach the server"),
          field<&PoolStatus::user>("user"),
          field<&PoolStatus::role>("role"),
          field<&PoolStatus::teams>("teams"),
          field<&PoolStatus::currency>("currency"),
          field<&PoolStatus::ready>("ready", "whether the server's own nodes have joined"),
          field<&PoolStatus::starting>("starting", "those that have not"),
          field<&PoolStatus::nodes>("nodes"),
          field<&PoolStatus::nodes_online>("nodes_online"),
          field<&PoolStatus::cards>("cards"),
          field<&PoolStatus::cards_free>("cards_free"),
          field<&PoolStatus::cards_simulated>("cards_simulated"),
          field<&PoolStatus::jobs>("jobs", "how many are in each unfinished state"),
          field<&PoolStatus::problem>("problem", "why new jobs are refused"),
      });
  return type;
}

const Type& describe(Tag<sched::Miss> /*unused*/) {
  static const Record type(
      "Miss", {
                  field<&sched::Miss::constraint>("constraint"),
                  field<&sched::Miss::remedy>("remedy", "what would get the job past it"),
                  field<&sched::Miss::reason>("reason"),
                  field<&sched::Miss::nodes>("nodes", "the first few"),
                  field<&sched::Miss::node_count>("node_count"),
              });
  return type;
}

const Type& describe(Tag<Place> /*unused*/) {
  using sched::Placement;
  static const Record type(
      "Placement",
      {
          field<&Place::placement, &Placement::cluster>("cluster"),
          field<&Place::first>("member", "the first of `members`"),
          field<&Place::placement, &Placement::members>("members", "by rank"),
          field<&Place::placement, &Placement::terms>("terms", "of its score, each from 0 to 1"),
      });
  return type;
}

const Type& describe(Tag<Suggestion> /*unused*/) {
  static const Record type(
      "Suggestion",
      {
          field<&Suggestion::field>("field"),
          field<&Suggestion::value>("value"),
          field<&Suggestion::flag>("flag", "the same, as it is typed"),
          field<&Suggestion::command>("command", "null if the job must be submitted anew"),
      });
  return type;
}

const Type& describe(Tag<Why> /*unused*/) {
  static const Record type(
      "Why",
      {
          field<&Why::id>("id", "null in a dry run"),
          field<&Why::name>("name"),
          field<&Why::state>("state"),
          field<&Why::reason>("reason"),
          field<&Why::ahead>("ahead", "jobs that go first, and could use the same nodes"),
          field<&Why::ahead_or_more>("ahead_or_more", "the counting stopped there"),
          field<&Why::in_quota>("in_quota", "it waits, and its team's quota has room for it"),
          field<&Why::start>("start", "if all before it runs to its time limit"),
          field<&Why::starts_in>("starts_in", "the same, from now"),
          field<&Why::start_unknown>("start_unknown", "why a waiting job has no `start`"),
          field<&Why::likely_in>("likely_in",
                                 "by expected run times, if that is sooner or all that is known"),
          field<&Why::suggestion>("suggestion", "the smallest change that would start it now"),
          field<&Why::would_evict>("would_evict", "only in a dry run"),
          field<&Why::place>("placement"),
          field<&Why::misses>("misses", "nearest first"),
          field<&Why::policy>("policy"),
          field<&Why::clusters>("clusters",
                                "the best first; once it has started, as they were then"),
          field<&Why::took>("took", "what its last attempt really took, if that has ended"),
          field<&Why::cost>("cost", "and what it cost"),
      });
  return type;
}

const Type& describe(Tag<Progress> /*unused*/) {
  static const Record type(
      "Progress",
      {
          field<&Progress::id>("id"),
          field<&Progress::state>("state"),
          field<&Progress::elements>("elements", "how many of its jobs are in each state"),
      });
  return type;
}

const Type& describe(Tag<Cancelled> /*unused*/) {
  static const Record type("Cancelled",
                           {
                               field<&Cancelled::id>("id"),
                               field<&Cancelled::jobs>("jobs", "how many had not finished"),
                           });
  return type;
}

const Type& describe(Tag<JobUpdate> /*unused*/) {
  static const Record type(
      "JobUpdate",
      {
          field<&JobUpdate::time>("time", "of each attempt, counted from its start"),
          field<&JobUpdate::priority>("priority"),
      },
      {.sparse = true});
  return type;
}

const Type& describe(Tag<Amended> /*unused*/) {
  static const Record type("Amended", {
                                          field<&Amended::id>("id"),
                                          field<&Amended::jobs>("jobs", "how many it applied to"),
                                      });
  return type;
}

const Type& describe(Tag<SourceFile> /*unused*/) {
  static const Record type(
      "SourceFile", {
                        field<&SourceFile::name>("name", "for errors"),
                        field<&SourceFile::text>("text", "YAML or JSON documents").required(),
                    });
  return type;
}

const Type& describe(Tag<ApplyRequest> /*unused*/) {
  static const Record type("ApplyRequest",
                           {
                               field<&ApplyRequest::files>("files").required(),
                               field<&ApplyRequest::dry_run>("dry_run"),
                               field<&ApplyRequest::jobs_only>(
                                   "jobs_only", "refuse other kinds; `kind` may be left out"),
                               field<&ApplyRequest::overrides>(
                                   "overrides", "YAML of fields that replace each job's own"),
                               field<&ApplyRequest::caller>("caller"),
                           },
                           {.sparse = true});
  return type;
}

const Type& describe(Tag<SettingOutcome> /*unused*/) {
  static const Record type("SettingOutcome", {
                                                 field<&SettingOutcome::kind>("kind"),
                                                 field<&SettingOutcome::name>("name"),
                                                 field<&SettingOutcome::effect>("effect"),
                                                 field<&SettingOutcome::difference>(
                                                     "difference", "lines that begin with - or +"),
                                             });
  return type;
}

const Type& describe(Tag<Applied> /*unused*/) {
  static const Record type("Applied", {
                                          field<&Applied::settings>("settings"),
                                          field<&Applied::jobs>("jobs"),
                                          field<&Applied::warnings>("warnings"),
                                      });
  return type;
}

const Type& describe(Tag<DrainRequest> /*unused*/) {
  static const Record type(
      "DrainRequest",
      {
          field<&DrainRequest::by>("by", "still admit jobs that end within this time"),
          field<&DrainRequest::evict>("evict", "requeue the jobs that allow it"),
          field<&DrainRequest::note>("note"),
      },
      {.sparse = true});
  return type;
}

const Type& describe(Tag<CheckRequest> /*unused*/) {
  static const Record type(
      "CheckRequest",
      {field<&CheckRequest::time>("time", "under load; left out: the cluster's burn_in, or 1m")},
      {.sparse = true});
  return type;
}

const Type& describe(Tag<TokenRequest> /*unused*/) {
  static const Record type(
      "TokenRequest",
      {
          field<&TokenRequest::kind>("kind"),
          field<&TokenRequest::user>("user", "of a user token; left out: the caller"),
          field<&TokenRequest::cluster>("cluster", "of a join token; left out: default"),
          field<&TokenRequest::expires>("expires", "left out: never, or 1d for a join token"),
          field<&TokenRequest::uses>("uses",
                                     "how many nodes may join with it; left out: any number"),
          field<&TokenRequest::note>("note"),
          field<&TokenRequest::observe>(
              "observe", "of a join token: its nodes get no job until an admin resumes them"),
      },
      {.sparse = true});
  return type;
}

const Type& describe(Tag<store::Token> /*unused*/) {
  using store::Token;
  static const Record type(
      "Token",
      {
          field<&Token::id>("id"),
          field<&Token::kind>("kind"),
          field<&Token::subject>("subject", "the user, or the cluster that it joins nodes to"),
          field<&Token::note>("note"),
          field<&Token::created_by>("created_by"),
          field<&Token::created_at>("created_at"),
          field<&Token::expires_at>("expires_at"),
          field<&Token::uses_left>("uses_left"),
          field<&Token::revoked_at>("revoked_at"),
          field<&Token::observe>("observe").sparse(),
      });
  return type;
}

const Type& describe(Tag<IssuedToken> /*unused*/) {
  static const Record type(
      "IssuedToken",
      {
          field<&IssuedToken::token>("token", "shown only this once"),
          field<&IssuedToken::record, &store::Token::id>("id"),
          field<&IssuedToken::record, &store::Token::kind>("kind"),
          field<&IssuedToken::record, &store::Token::subject>("subject"),
          field<&IssuedToken::record, &store::Token::expires_at>("expires_at"),
          field<&IssuedToken::url>("url", "at which other machines reach the server"),
      });
  return type;
}

}  // namespace gpuyard::codec
