// Which alerts are firing. It is told what each round finds, and reads no clock.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "notify/records.h"

namespace gpuyard::notify {

// What one round found. An alert that is in neither list was seen to be absent.
struct Findings {
  std::vector<Trouble> present;
  std::vector<Trouble> unknown;      // nothing could be learned of these
  std::set<std::string> dark_nodes;  // nor of anything on these
  bool all_dark = false;             // nor of any node
};

class AlertBook {
 public:
  struct Entry {
    Alert alert;
    int relapses = 0;               // how often in a row it came back soon after clearing
    std::vector<std::string> told;  // the receivers that have heard it fire, and not yet clear
  };

  void restore(Entry entry);
  void take(const Findings& findings, Time now);
  void set_told(std::int64_t id, const std::string& receiver, bool told);
  void forget_receivers_but(const ByName<Receiver>& receivers);

  // By id, with those that cleared lately.
  const std::map<std::int64_t, Entry>& entries() const { return entries_; }

  std::int64_t last_id = 0;
  std::set<std::int64_t> changed;  // or gone; for whoever stores them to empty

 private:
  using Key = std::tuple<AlertKind, std::string, std::string>;
  static Key key_of(const Trouble& trouble);

  void fire(const Key& key, const Trouble& trouble, Time now);
  void forget_the_old(Time now);

  std::map<std::int64_t, Entry> entries_;
  std::map<Key, std::int64_t> latest_;
  // These begin again with the server.
  std::map<Key, Time> pending_since_;
  std::map<std::int64_t, Time> well_since_;
};

}  // namespace gpuyard::notify
