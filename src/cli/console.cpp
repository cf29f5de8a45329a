// console and password: the ways into the web console.
#include <unistd.h>

#include "api/session_messages.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "os/file.h"

namespace gpuyard::cli {
namespace {

Result<int> link(const os::Arguments& arguments) {
  codec::JsonWriter body;
  copy_flags(arguments, {"user", "expires"}, body.open('{'));
  Session session = TRY(Session::open());
  auto link = TRY(codec::from_json<api::IssuedLink>(
      TRY(session.send("POST", api_path({"sign-in-links"}), body.close('}').take()))));
  // One's own browser finds the server where one's own terminal does.
  if (!arguments.value("user")) link.url = session.url() + link.path;
  if (arguments.on("json")) {
    os::print(codec::indented(codec::to_json(link)));
    return 0;
  }
  os::tell(printable(
      text("This link signs {} in, once, before {}.", link.user, moment(link.expires_at))));
  os::print(printable(link.url) + "\n");
  return 0;
}

Result<std::string> new_password() {
  if (isatty(STDIN_FILENO) == 0) {
    std::string line = TRY(os::read_all(STDIN_FILENO, Bytes{4096}, "the password"));
    return line.substr(0, line.find_first_of("\r\n"));
  }
  const auto ask = [](const char* prompt) {
    const char* typed = getpass(prompt);
    return std::string(typed == nullptr ? "" : typed);
  };
  std::string password = ask("New password: ");
  if (ask("Again: ") == password) return password;
  return invalid("the two differ, so nothing was changed");
}

Result<int> password(const os::Arguments& arguments) {
  Session session = TRY(Session::open());
  if (const auto user = arguments.value("remove")) {
    TRY(session.send("DELETE", api_path({"users", *user, "password"})));
    os::print(printable(text("{} has no password, and is signed out of the console.", *user)) +
              "\n");
    return 0;
  }
  const api::PasswordChange change{TRY(new_password())};
  const auto account = TRY(codec::from_json<api::Account>(
      TRY(session.send("PUT", api_path({"password"}), codec::to_json(change)))));
  os::print(printable(text("Sign in at {} as {}.", session.url(), account.user)) + "\n");
  return 0;
}

std::vector<os::Flag> link_flags() {
  return {{"user", "NAME", "for admins; left out: yourself"},
          {"expires", "DURATION", "at most 7d (10m)"},
          json_flag()};
}

std::vector<os::Flag> password_flags() {
  return {{"remove", "USER", "for admins: take away this user's, and end their sessions"}};
}

}  // namespace

Commands console_commands() {
  return {
      {.name = "console",
       .summary = "Print a link that opens the web console once.",
       .flags = link_flags,
       .run = link},
      {.name = "password",
       .summary = "Set your password for the console. It is asked for, or read from the input.",
       .flags = password_flags,
       .run = password},
  };
}

}  // namespace gpuyard::cli
