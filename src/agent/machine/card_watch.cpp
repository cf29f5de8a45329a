#include "agent/machine/card_watch.h"

#include <sys/epoll.h>

#include <algorithm>

#include "agent/steps/partition_book.h"
#include "base/text.h"
#include "devices/nvidia/dcgm.h"
#include "devices/pci_tree.h"
#include "devices/tool.h"
#include "os/events.h"
#include "os/system.h"

namespace gpuyard::agent {
namespace {

using devices::Source;

constexpr Duration first_look_patience = 4s;
// A node that joins without its cards has jobs rejected, and a cold driver takes a second a card.
constexpr Duration patience_with_no_cards_known = 12s;
constexpr Duration interval_without_cards = 1min;
constexpr Duration interval_between_sources = 1min;  // a driver may be installed at any time
constexpr Duration interval_in_haste = 1s;           // for a card in doubt, and in a burn-in

bool is_nvidia(const SourceCards& known) {
  return !known.source.site && known.source.name == Vendor::nvidia.name();
}

bool has_any(const SourceCards& source, const std::vector<std::string>& uuids) {
  return std::ranges::any_of(source.cards, [&](const KnownCard& known) {
    return std::ranges::count(uuids, known.card.device.uuid) > 0;
  });
}

}  // namespace

CardWatch::CardWatch(DataFolder folder, Hardware hardware, Notes notes)
    : folder_(std::move(folder)),
      hardware_(std::move(hardware)),
      notes_(notes),
      boot_(this_boot()),
      events_(epoll_create1(EPOLL_CLOEXEC)),
      xids_(devices::system_path("/dev/kmsg")) {
  if (hardware_.dcgm) dcgm_.emplace(errand_for_dcgm(*hardware_.dcgm), fd());
  find_sources(os::uptime());
  recall();

  const Duration deadline =
      os::uptime() + (saved_.empty() ? patience_with_no_cards_known : first_look_patience);
  const auto waiting = [](const Post& post) { return !post.settled_at; };
  for (advance(); os::uptime() < deadline && std::ranges::any_of(posts_, waiting); advance()) {
    os::wait_readable({fd()}, std::min(deadline, due()) - os::uptime());
  }
  waited_ = true;
  publish();
}

void CardWatch::recall() {
  const Result<std::string> saved = os::read_file(folder_.cards());
  if (!saved && saved.error().fault == Fault::not_found) return;
  auto recalled = saved.and_then([&](const std::string& it) { return from_saved_form(it, boot_); });
  if (!recalled) return os::log("{} is passed over: {}", folder_.cards(), recalled.error());
  saved_ = *saved;
  for (SourceCards& known : *recalled) {
    for (const KnownCard& card : known.cards) {
      if (!card.of_earlier_boot) xids_.recall(card.card.device, os::uptime());
    }
    const auto installed = std::ranges::find(sources_, known.source, &SourceCards::source);
    if (installed != sources_.end()) {
      *installed = std::move(known);
    } else if (!known.source.site && !known.cards.empty() && !known.cards[0].of_earlier_boot) {
      add_source(std::move(known));  // its tool has gone since the boot, as during an upgrade
    }
  }
}

void CardWatch::add_source(SourceCards source) {
  posts_.emplace_back(errand_for(source.source, folder_.root), fd());
  sources_.push_back(std::move(source));
}

void CardWatch::find_sources(Duration now) {
  find_sources_at_ = now + interval_between_sources;
  for (const Source& source : devices::installed_sources(hardware_.probes)) {
    if (std::ranges::count(sources_, source, &SourceCards::source) == 0) add_source({source});
  }
}

Duration CardWatch::due() const {
  Duration due = find_sources_at_;
  for (const Post& post : posts_) {
    if (!post.lookout.looking_since()) due = std::min(due, post.lookout.due());
  }
  return due;
}

void CardWatch::advance() {
  const Duration now = os::uptime();
  if (now >= find_sources_at_) find_sources(now);
  bool news = std::ranges::any_of(sources_, is_nvidia) && xids_.read_log(now);
  for (std::size_t source = 0; source < sources_.size(); ++source) news |= attend(source, now);
  if (dcgm_) news |= attend_dcgm(now);
  if (news) publish();
}

bool CardWatch::attend(std::size_t source, Duration now) {
  SourceCards& known = sources_[source];
  Post& post = posts_[source];
  Lookout& lookout = post.lookout;
  const std::optional<Duration> began = lookout.looking_since();
  bool news = false;
  if (auto found = lookout.collect(now, sources_.size())) {
    news = true;
    *found ? known.take(std::move(**found), now) : known.take_failure(found->error().message);
    if (is_nvidia(known)) {
      for (const KnownCard& card : known.cards) xids_.review(card.card.device, now);
    }
    if (!known.in_doubt()) post.settled_at = began;
    if (*found && known.cards.empty()) lookout.set_due(now + interval_without_cards);
    if (*found && (known.in_doubt() || burning_)) lookout.set_due(now + interval_in_haste);
    if (post.wanted_at > began && !lookout.stuck()) lookout.set_due(now);
  } else if (lookout.overdue(now) && !known.failure) {
    news = true;
    known.take_failure("its driver or tool does not answer");
  }
  if (!lookout.looking_since() && now >= lookout.due()) {
    lookout.begin({.stay_open = may_stay_open(known),
                   .burning = burning_,
                   .make_partitions = hardware_.make_partitions},
                  now);
  }
  return news;
}

bool CardWatch::attend_dcgm(Duration now) {
  auto found = dcgm_->collect(now, sources_.size() + 1);
  if (!found && dcgm_->overdue(now) && !dcgm_failure_) {
    found = fail(Fault::unavailable, "{} does not answer", *hardware_.dcgm);
  }
  if (!dcgm_->looking_since() && now >= dcgm_->due()) dcgm_->begin({}, now);
  if (!found) return false;

  by_dcgm_.clear();
  if (*found) {
    dcgm_failure_.reset();
    by_dcgm_ = devices::devices_of((*found)->cards);
  } else if (!dcgm_failure_) {
    dcgm_failure_ = text("DCGM's metrics cannot be read: {}", found->error());
  }
  for (Device& told : by_dcgm_) {
    // Older exporters give no address, and one of another machine gives none of our cards.
    const auto own = std::ranges::find(cards_.all, told.uuid,
                                       [](const devices::Card& card) { return card.device.uuid; });
    told.pci = own == cards_.all.end() ? std::nullopt : own->device.pci;
    xids_.hear_from_dcgm(told, now);
  }
  return true;
}

// A card cannot be reset while its driver is open.
bool CardWatch::may_stay_open(const SourceCards& source) const {
  const auto may_need_reset = [](const Finding& finding) {
    return finding.symptom == Symptom::memory_errors || finding.symptom == Symptom::xid;
  };
  return !source.failure && std::ranges::none_of(cards_.all, [&](const devices::Card& card) {
    const Device& device = card.device;
    return device.vendor == Vendor::nvidia &&
           (device.health == Health::failed || cards_.unconfirmed.contains(device.uuid) ||
            std::ranges::any_of(device.findings, may_need_reset));
  });
}

std::vector<SourceCards> CardWatch::with_all_findings() const {
  std::vector<SourceCards> sources = sources_;
  for (SourceCards& source : sources) {
    if (!is_nvidia(source) || source.cards.empty()) continue;
    if (xids_.trouble()) source.warnings.push_back(*xids_.trouble());
    for (KnownCard& known : source.cards) {
      Device& device = known.card.device;
      const auto told = std::ranges::find(by_dcgm_, device.uuid, &Device::uuid);
      // DCGM goes on showing the last readings of a card that no longer answers.
      if (told != by_dcgm_.end() && !source.failure && known.confirmed()) {
        devices::nvidia::add_dcgm(device, *told);
      }
      xids_.mark(device);
    }
  }
  return sources;
}

void CardWatch::publish() {
  const std::vector<SourceCards> sources = with_all_findings();
  Cards cards = all_cards(sources);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!waited_ || posts_[i].settled_at || sources[i].failure || sources[i].in_doubt()) continue;
    cards.warnings.push_back(
        text("the cards of {} have not been read yet", sources[i].source.name));
  }
  if (dcgm_failure_) cards.warnings.push_back(*dcgm_failure_);
  for (const std::string& warning : cards.warnings) {
    if (std::ranges::count(cards_.warnings, warning) == 0) os::log_line(warning);
  }
  add_pci_wiring(cards);
  cards_ = std::move(cards);
  if (notes_ == Notes::kept) save(sources);
}

// Switches are shared between brands, so this is not left to the sources. A card that is lost may
// be gone from sysfs, and keeps the wiring that it had.
void CardWatch::add_pci_wiring(Cards& cards) {
  std::vector<std::string> list;
  list.reserve(cards.all.size());
  for (const devices::Card& card : cards.all) {
    list.push_back(card.device.uuid + card.device.pci.value_or(""));
  }
  if (list != wired_ || !std::ranges::includes(cards.unconfirmed, wired_blind_)) {
    wired_ = std::move(list);
    wired_blind_ = cards.unconfirmed;
    pci_wiring_ = devices::pci_wiring(devices::devices_of(cards.all), devices::system_path("/sys"));
  }
  for (std::size_t card = 0; card < cards.all.size(); ++card) {
    std::vector<int> links = std::move(cards.wiring[card].nvlink);
    cards.wiring[card] = pci_wiring_[card];
    cards.wiring[card].nvlink = std::move(links);
  }
  if (cards.wiring == std::vector<Wiring>(cards.all.size())) cards.wiring.clear();
}

void CardWatch::save(const std::vector<SourceCards>& sources) {
  if (saved_.empty() && cards_.all.empty()) return;
  std::string form = saved_form(sources, boot_);
  if (form == saved_) return;
  const Status written = os::replace_file(folder_.cards(), form);
  if (written) saved_ = std::move(form);
  if (!std::exchange(save_failed_, !written) && !written) os::log("{}", written.error());
}

void CardWatch::look_again(const std::vector<std::string>& uuids) {
  const Duration now = os::uptime();
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (!has_any(sources_[i], uuids) || posts_[i].lookout.stuck()) continue;
    posts_[i].wanted_at = now;
    if (!sources_[i].in_doubt()) posts_[i].lookout.set_due(now);
  }
}

bool CardWatch::looked_since(const std::vector<std::string>& uuids, Duration since) const {
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const Post& post = posts_[i];
    if (has_any(sources_[i], uuids) && !post.lookout.stuck() && post.settled_at < since) {
      return false;
    }
  }
  return true;
}

void CardWatch::set_burning(bool burning) {
  if (std::exchange(burning_, burning) || !burning) return;
  for (Post& post : posts_) {
    if (!post.lookout.stuck()) post.lookout.set_due(os::uptime());
  }
}

}  // namespace gpuyard::agent
