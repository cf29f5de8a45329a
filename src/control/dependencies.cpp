#include "control/dependencies.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard::control {

Dependencies::Dependencies(const State& state, const std::vector<Submission>& batch)
    : state_(state), batch_(batch) {
  for (const Submission& submission : batch) named_.emplace(*submission.spec.name, submission.id);
}

Result<JobId> Dependencies::find(const Submission& asking, const std::string& reference) const {
  if (const auto id = parse_job_id(reference)) {
    if (id->submission.number > state_.counters.submission) return invalid("no job {}", *id);
    return *id;
  }
  std::optional<SubmissionId> found;
  for (auto [at, end] = named_.equal_range(reference); at != end; ++at) {
    if (at->second == asking.id) continue;
    if (found) return invalid("several jobs here are called {}", quoted(reference));
    found = at->second;
  }
  if (found) return JobId{*found};
  for (const auto& recent : state_.changes.submissions) {
    if (recent->user == asking.user && recent->spec.name == reference) found = recent->id;
  }
  if (!found) found = TRY(state_.archive->latest(asking.user, reference));
  if (!found) return invalid("you have no job called {}", quoted(reference));
  return JobId{*found};
}

// Jobs that have not finished count as succeeded, since they yet may.
Result<Verdict> Dependencies::verdict(const JobId& ref) const {
  if (ref.submission.number > state_.counters.submission) return Verdict::all_succeeded;
  Verdict verdict = TRY(state_.archive->verdict(ref));
  if (any_covered_by(state_, ref)) verdict = std::max(verdict, Verdict::all_succeeded);
  const auto& recent = state_.changes.jobs;
  for (auto at = recent.lower_bound(ref); at != recent.end() && ref.covers(at->first); ++at) {
    verdict =
        std::max(verdict, at->second.state == JobState::succeeded ? Verdict::all_succeeded
                                                                  : Verdict::not_all_succeeded);
  }
  return verdict;
}

Result<std::optional<std::string>> Dependencies::resolve(Submission& submission) const {
  std::optional<std::string> hopeless;
  for (const std::string& reference : submission.spec.after) {
    const JobId ref = TRY(find(submission, reference));
    const Verdict found = TRY(verdict(ref));
    if (found == Verdict::no_such_job) return invalid("no job {}", ref);
    if (found == Verdict::not_all_succeeded) {
      hopeless = text("it was to run after job {}, which did not succeed", ref);
    }
    submission.after.push_back(ref);
  }
  return hopeless;
}

std::optional<std::size_t> Dependencies::on_a_cycle() const {
  std::vector<int> waits(batch_.size());
  std::vector<std::vector<std::size_t>> followers(batch_.size());
  std::vector<std::size_t> ready;
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    for (const JobId& ref : batch_[i].after) {
      const std::int64_t place = ref.submission.number - batch_.front().id.number;
      if (place < 0) continue;
      followers[place].push_back(i);
      ++waits[i];
    }
    if (waits[i] == 0) ready.push_back(i);
  }
  for (std::size_t next = 0; next < ready.size(); ++next) {
    for (const std::size_t follower : followers[ready[next]]) {
      if (--waits[follower] == 0) ready.push_back(follower);
    }
  }
  const auto stuck = std::ranges::find_if(waits, [](int count) { return count > 0; });
  if (stuck == waits.end()) return std::nullopt;
  return stuck - waits.begin();
}

}  // namespace gpuyard::control
