// Keeps the list of this machine's cards fresh, with a child process for each source of cards.
//
// It is for the agent's own thread. Only the constructor waits, so a source that hangs holds up
// neither the agent nor any other source. Times are in terms of os::uptime.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/data_folder.h"
#include "agent/machine/known_cards.h"
#include "agent/machine/lookout.h"
#include "agent/settings.h"
#include "devices/nvidia/xid_watch.h"

namespace gpuyard::agent {

class CardWatch {
 public:
  // Whether it writes its cards down, so as to miss after a restart those that have gone.
  enum class Notes : std::uint8_t { kept, none };

  // Gives the first looks a few seconds.
  CardWatch(DataFolder folder, Hardware hardware, Notes notes = Notes::kept);

  const Cards& cards() const { return cards_; }

  // Call `advance` when this is readable, at `due`, and about once a second.
  int fd() const { return events_.get(); }
  Duration due() const;
  void advance();

  // Has the sources of these cards looked at as soon as may be.
  void look_again(const std::vector<std::string>& uuids);
  // Whether looks that began at `since` or later have told all that can be learnt of them.
  bool looked_since(const std::vector<std::string>& uuids, Duration since) const;
  // Looks are frequent while a burn-in runs.
  void set_burning(bool burning);

 private:
  // Beside each of `sources_`.
  struct Post {
    Post(std::vector<std::string> errand, int events) : lookout(std::move(errand), events) {}

    Lookout lookout;
    std::optional<Duration> settled_at;  // when the last look began, unless it left a doubt
    std::optional<Duration> wanted_at;   // a look that begins no sooner than this is waited for
  };

  void recall();
  void add_source(SourceCards source);
  void find_sources(Duration now);
  // Each is true if there is news.
  bool attend(std::size_t source, Duration now);
  bool attend_dcgm(Duration now);
  bool may_stay_open(const SourceCards& source) const;
  std::vector<SourceCards> with_all_findings() const;
  void publish();
  void add_pci_wiring(Cards& cards);
  void save(const std::vector<SourceCards>& sources);

  const DataFolder folder_;
  const Hardware hardware_;
  const Notes notes_;
  const std::string boot_;
  const os::Fd events_;
  std::vector<SourceCards> sources_;
  std::deque<Post> posts_;
  Duration find_sources_at_{};
  bool waited_ = false;  // for the first looks
  bool burning_ = false;

  devices::nvidia::XidWatch xids_;
  std::optional<Lookout> dcgm_;
  std::vector<Device> by_dcgm_;
  std::optional<std::string> dcgm_failure_;

  Cards cards_;
  std::vector<std::string> wired_;     // the UUID and address of each card, when sysfs was read
  std::set<std::string> wired_blind_;  // those that were then unconfirmed
  std::vector<Wiring> pci_wiring_;
  std::string saved_;
  bool save_failed_ = false;
};

}  // namespace gpuyard::agent
