// top.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/commands.h"
#include "cli/local_terminal.h"
#include "cli/output.h"
#include "cli/top_view.h"

namespace gpuyard::cli {
namespace {

using top::Key;

constexpr int killed_by = 128;  // plus the signal, as a shell has it
constexpr Duration usual_interval = 2s;
constexpr Duration slow_answer = 5s;

// The terminal's other screen, for as long as it lives. Lines do not wrap there, in case the
// terminal takes some character for wider than we do.
class Screen {
 public:
  Screen() { write("\033[?1049h\033[?25l\033[?7l"); }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { write("\033[?7h\033[?25h\033[?1049l"); }

  bool has_keys() const { return terminal_.active(); }
  void forget() { shown_.clear(); }

  // Only the lines that have changed are sent.
  void draw(std::vector<std::string> lines) {
    std::string out;
    for (std::size_t at = 0; at < lines.size(); ++at) {
      if (at >= shown_.size() || shown_[at] != lines[at])
        out += text("\033[{};1H\033[K{}", at + 1, lines[at]);
    }
    shown_ = std::move(lines);
    write(out);
  }

 private:
  static void write(std::string_view bytes) { (void)os::write_all(STDOUT_FILENO, bytes, "stdout"); }

  RawTerminal terminal_;
  std::vector<std::string> shown_;
};

class Watch {
 public:
  Watch(top::View& view, top::Feed& feed, const os::SignalQueue& signals)
      : view_(view), feed_(feed), signals_(signals) {}

  // Gives the exit status.
  Result<int> run() {
    while (!status_) {
      const auto size = window_size().value_or(protocol::WindowSize{24, 80});
      screen_->draw(view_.screen(size.rows, size.columns, trouble()));
      const int keys = screen_->has_keys() ? STDIN_FILENO : -1;
      for (const int ready : os::wait_readable({keys, signals_.fd(), feed_.fd()}, 1s)) {
        if (ready == keys) read_keys();
        if (ready == signals_.fd()) take_signals();
        if (ready == feed_.fd()) TRY(take_news());
      }
    }
    return *status_;
  }

 private:
  std::string trouble() {
    if (lost_.empty() && feed_.waiting_for() < slow_answer) return {};
    return text("No answer for {}; trying again{}{}",
                rough_duration(std::chrono::floor<std::chrono::seconds>(os::uptime() - shown_at_)),
                lost_.empty() ? "" : ": ", lost_);
  }

  void read_keys() {
    std::array<char, 256> bytes{};
    const ssize_t size = read(STDIN_FILENO, bytes.data(), bytes.size());
    if (size < 0 && (errno == EINTR || errno == EAGAIN)) return;
    if (size <= 0) status_ = killed_by + SIGHUP;
    typed_.append(bytes.data(), std::max<ssize_t>(size, 0));
    for (const Key key : top::take_keys(typed_)) {
      if (key == Key::quit) status_ = 0;
      if (key == Key::interrupt) status_ = killed_by + SIGINT;
      if (key == Key::suspend) suspend();
      view_.press(key);
    }
  }

  void take_signals() {
    for (const int signal : signals_.take()) {
      screen_->forget();
      if (signal == SIGTSTP) {
        suspend();
      } else if (signal != SIGWINCH && signal != SIGCONT) {
        status_ = killed_by + signal;
      }
    }
  }

  void suspend() {
    screen_.reset();
    (void)std::raise(SIGSTOP);
    screen_.emplace();
  }

  // A refusal ends it, since that will not pass.
  Status take_news() {
    const auto news = feed_.take();
    if (!news) return {};
    if (*news) {
      view_.show(**news, os::now());
      shown_at_ = os::uptime();
      lost_.clear();
      return {};
    }
    const Error& error = news->error();
    if (error.fault <= Fault::not_found) return Failure(error);
    lost_ = error.message;
    return {};
  }

  top::View& view_;
  top::Feed& feed_;
  const os::SignalQueue& signals_;
  std::optional<Screen> screen_{std::in_place};
  std::string typed_;
  std::string lost_;  // why the last try failed
  Duration shown_at_ = os::uptime();
  std::optional<int> status_;
};

Result<Duration> parse_interval(std::string_view input) {
  const Duration interval = TRY(parse_duration(input));
  if (interval < 1s || interval > 1h) return invalid("must be from 1s to 1h");
  return interval;
}

Result<int> run_top(const os::Arguments& arguments) {
  const bool terminal = isatty(STDOUT_FILENO) != 0 && os::variable("TERM") != "dumb";
  const Duration every = TRY(arguments.parsed("interval", parse_interval)).value_or(usual_interval);
  top::View view(terminal && !os::variable("NO_COLOR"));
  TRY(in_field("--sort", view.sort_cards(arguments.value("sort").value_or("node"))));
  Session session = TRY(Session::open());
  if (arguments.on("json")) {
    os::print(codec::indented(TRY(top::fetch_json(session))));
    return 0;
  }
  view.show(TRY(top::fetch(session)), os::now());
  if (!terminal || arguments.on("once")) {
    os::print(view.everything());
    return 0;
  }

  const auto signals = TRY(os::SignalQueue::create(
      {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGTSTP, SIGCONT}));
  top::Feed feed(std::move(session), every, TRY(os::Doorbell::create()));
  Result<int> status = Watch(view, feed, signals).run();
  if (status && !feed.stop()) std::_Exit(*status);  // rather than wait for a server that hangs
  return status;
}

std::vector<os::Flag> flags() {
  return {{"once", "", "print it once, as when the output is no terminal"},
          {.name = "sort",
           .value = "COLUMN",
           .help = "cards by node, load, memory, temp or power",
           .choices = top::View::card_orders()},
          {"interval", "DURATION", "between updates (2s)"},
          json_flag()};
}

}  // namespace

Commands top_commands() {
  return {{.name = "top",
           .summary = "Watch the cards, their holders, the teams and the queue.",
           .flags = flags,
           .run = run_top}};
}

}  // namespace gpuyard::cli
