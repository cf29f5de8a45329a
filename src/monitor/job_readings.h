// Which of a card's readings are those of the jobs that hold it.
//
// A node looks at its cards only every 5 s to 2 minutes, and does not say when. So a job's first
// readings could be what the job before it did.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "census/census.h"

namespace gpuyard::monitor {

using CardValues = std::array<float, 4>;  // in the order of a card's measures
CardValues values_of(const Readings& readings);

class JobReadings {
 public:
  using Each = std::function<void(const JobId&, const CardValues&)>;

  // Every card is to be seen in every round, held or not.
  void see(const census::Sighting& node, const reports::GpuRecord& card, Time now,
           const Each& each);
  // Forgets the cards that have not been seen at this time.
  void end_round(Time now);

 private:
  // From the moment that a job has left, until the card has surely been read again.
  struct Doubt {
    Time since;
    std::vector<JobId> stayed;
    std::optional<std::size_t> first_heard;  // a digest of the first readings to arrive after it
  };

  struct Card {
    Time seen;
    std::vector<JobId> holders;
    std::optional<Doubt> doubt;
  };

  std::map<std::pair<NodeId, int>, Card> cards_;  // that are held, or in doubt
};

}  // namespace gpuyard::monitor
