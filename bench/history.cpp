// Feeds the history a pool of made-up cards in virtual time, each busy with a job of its own.
// bench/monitoring starts it with a folder, and a number of cards or 0 for the size of a day.
#include "monitor/history.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "census/rounds.h"
#include "os/system.h"

namespace gpuyard::monitor {
namespace {

constexpr int cards_a_node = 8;
constexpr std::int64_t epoch = 6000 * 3 * day;

double cpu_ms() {
  return 1000.0 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

double peak_mib() {
  rusage use = {};
  getrusage(RUSAGE_SELF, &use);
  return static_cast<double>(use.ru_maxrss) / 1024;
}

// Gives the processor time of each round.
std::vector<double> feed(History& history, int cards, std::int64_t seconds) {
  std::mt19937 random(1);
  const auto about = [&](int middle, int spread) {
    return static_cast<float>(middle - spread + static_cast<int>(random() % (2 * spread + 1)));
  };
  std::vector<double> rounds;
  for (Time now = from_unix_seconds(epoch); unix_seconds(now) < epoch + seconds;
       now += census::round_every) {
    const double before = cpu_ms();
    for (int card = 0; card < cards; ++card) {
      const std::string node = text("gpu-node-{}", card / cards_a_node);
      const std::string index = std::to_string(card % cards_a_node);
      const std::array values = {about(80, 20), about(60'000, 50), about(70, 2), about(300, 60)};
      history.add({Of::node, node, index}, values, now);
      history.add({Of::job, std::to_string(100'000 + card), node + "/" + index}, values, now);
    }
    history.write_some(gib(1), now);
    rounds.push_back(cpu_ms() - before);
  }
  return rounds;
}

void measure_rounds(const std::string& folder, int cards) {
  History history(text("{}/{}.db", folder, cards));
  const double idle_mib = peak_mib();
  std::vector<double> rounds = feed(history, cards, 1200);
  std::ranges::sort(rounds);
  os::print(text("{} cards: a round takes {:.0f} ms of CPU (slowest {:.0f}); {:.1f} MiB\n", cards,
                 rounds[rounds.size() / 2], rounds.back(), peak_mib() - idle_mib));
}

void measure_a_day(const std::string& folder) {
  constexpr int cards = 32;
  History history(folder + "/day.db");
  feed(history, cards, day);
  os::print(text("a card and its job take {} KiB for their first day\n",
                 history.size_on_disk().count / cards / 1024));
}

}  // namespace
}  // namespace gpuyard::monitor

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int cards = std::atoi(argv[2]);
  cards > 0 ? gpuyard::monitor::measure_rounds(argv[1], cards)
            : gpuyard::monitor::measure_a_day(argv[1]);
}
