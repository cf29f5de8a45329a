// Alerts and notices in English and Chinese. Every result is one printable line.
#pragma once

#include "courier/parcel.h"
#include "model/time_zone.h"
#include "notify/outbox.h"

namespace gpuyard::notify {

std::string summary_of(const Alert& alert, Language language);
std::string summary_of(const store::Notice& notice, Language language);
std::string test_summary(const std::string& receiver, Language language);

struct Words {
  std::string subject;
  std::vector<courier::Line> lines;
};

// Alerts that are alike share a line. A letter that holds nothing is a test.
Words words_of(const Letter& letter, Language language, const TimeZone& zone);

}  // namespace gpuyard::notify
