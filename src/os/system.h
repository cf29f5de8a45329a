// Facts about this process and its machine, and its standard streams.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace gpuyard::os {

Time now();
// Time since an arbitrary moment, which no change of the clock disturbs.
Duration uptime();

std::optional<std::string> variable(const char* name);  // nothing if unset or empty
std::string host_name();
std::vector<std::string> own_addresses();  // of every interface, loopback included
std::string account_name();                // the uid as text, if it has no name
std::string home_folder();
// Where pools and agents keep their data unless told: ~/.local/share/gpuyard, or XDG_DATA_HOME's.
std::string data_home();
// The path of a program installed beside this one.
std::string sibling_program(std::string_view name);

void print(std::string_view bytes);  // to stdout, as they are
// One line on stderr for the person at the terminal, made printable.
void tell(std::string_view message);
// One line of a daemon's log on stderr, with the time, made printable.
void log_line(std::string_view message);

template <class... Args>
void log(std::string_view pattern, const Args&... arguments) {
  log_line(text(pattern, arguments...));
}

std::string local_time_text(Time time);  // 2026-03-01 14:05:09

}  // namespace gpuyard::os
