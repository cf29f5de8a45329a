// The bodies of requests and replies that are not records of jobs, nodes or usage.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codec/document_types.h"
#include "reports/job_records.h"
#include "sched/explain.h"
#include "store/tokens.h"

namespace gpuyard::api {

inline constexpr std::int64_t default_page = 500;
inline constexpr std::int64_t max_page = 5000;

struct PoolStatus {
  std::string version;
  std::string url;  // at which other machines reach it
  std::string user;
  Role role = Role::member;
  std::vector<std::string> teams;
  std::string currency;
  bool ready = false;
  std::vector<std::string> starting;  // its own nodes that have not joined yet
  int nodes = 0;
  int nodes_online = 0;
  int cards = 0;
  int cards_free = 0;
  int cards_simulated = 0;
  reports::StateCounts jobs;  // that have not finished
  std::optional<std::string> problem;
};

struct Place {
  sched::Placement placement;
  Member first;  // for clients that know only jobs on one node
};

// The smallest change that would start a job now.
struct Suggestion {
  std::string field;
  std::string value;
  std::string flag;
  std::optional<std::string> command;  // if the job need not be submitted again
};

struct Why {
  std::optional<JobId> id;  // none in a dry run
  std::string name;
  JobState state = JobState::queued;
  std::string reason;
  std::optional<Place> place;
  std::vector<sched::Miss> misses;
  // The rest is for a job that waits.
  std::optional<std::int64_t> ahead;
  bool ahead_or_more = false;
  bool in_quota = false;
  std::optional<Time> start;
  std::optional<Duration> starts_in;
  std::optional<std::string> start_unknown;
  std::optional<Suggestion> suggestion;
  std::vector<Claimant> would_evict;
  std::optional<Duration> likely_in;
  std::string policy;
  std::vector<Quote> clusters;
  std::optional<Duration> took;  // these two are of the attempt that `clusters` was for
  std::optional<Money> cost;
};

struct Progress {
  JobId id;
  JobState state = JobState::queued;
  reports::StateCounts elements;

  bool operator==(const Progress&) const = default;
};

struct Cancelled {
  JobId id;
  int jobs = 0;
};

struct JobUpdate {
  std::optional<Duration> time;
  std::optional<int> priority;
};

struct Amended {
  JobId id;
  int jobs = 0;
};

struct SourceFile {
  std::string name;
  std::string text;
};

struct ApplyRequest {
  std::vector<SourceFile> files;
  bool dry_run = false;
  bool jobs_only = false;
  std::optional<std::string> overrides;
  Caller caller;
};

enum class Effect : std::uint8_t { created, changed, unchanged };
constexpr auto names_of(Effect /*unused*/) {
  return names("created", "changed", "unchanged");
}

struct SettingOutcome {
  Kind kind = Kind::pool;
  std::string name;
  Effect effect = Effect::unchanged;
  std::vector<std::string> difference;
};

struct Applied {
  std::vector<SettingOutcome> settings;
  std::vector<Why> jobs;
  std::vector<std::string> warnings;
};

struct DrainRequest {
  std::optional<Duration> by;
  bool evict = false;
  std::optional<std::string> note;
};

struct CheckRequest {
  std::optional<Duration> time;
};

struct TokenRequest {
  TokenKind kind = TokenKind::user;
  std::optional<std::string> user;
  std::optional<std::string> cluster;
  std::optional<Duration> expires;
  std::optional<int> uses;
  std::optional<std::string> note;
  bool observe = false;
};

struct IssuedToken {
  std::string token;
  std::string url;
  store::Token record;
};

}  // namespace gpuyard::api

namespace gpuyard::codec {

const Type& describe(Tag<api::PoolStatus>);
const Type& describe(Tag<sched::Miss>);
const Type& describe(Tag<api::Place>);
const Type& describe(Tag<api::Suggestion>);
const Type& describe(Tag<api::Why>);
const Type& describe(Tag<api::Progress>);
const Type& describe(Tag<api::Cancelled>);
const Type& describe(Tag<api::JobUpdate>);
const Type& describe(Tag<api::Amended>);
const Type& describe(Tag<api::SourceFile>);
const Type& describe(Tag<api::ApplyRequest>);
const Type& describe(Tag<api::SettingOutcome>);
const Type& describe(Tag<api::Applied>);
const Type& describe(Tag<api::DrainRequest>);
const Type& describe(Tag<api::CheckRequest>);
const Type& describe(Tag<api::TokenRequest>);
const Type& describe(Tag<store::Token>);
const Type& describe(Tag<api::IssuedToken>);

}  // namespace gpuyard::codec
