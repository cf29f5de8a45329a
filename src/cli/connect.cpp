// login and status.
#include <unistd.h>

#include <cstdio>

#include "base/table.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "crypto/secrets.h"
#include "os/file.h"

namespace gpuyard::cli {
namespace {

Result<std::string> token_in(const os::Arguments& arguments) {
  std::string token = arguments.value("token").value_or("");
  if (token.empty() && isatty(STDIN_FILENO) != 0) {
    const char* typed = getpass("Token: ");
    token = typed == nullptr ? "" : typed;
  } else if (token.empty()) {
    token = TRY(os::read_all(STDIN_FILENO, Bytes{4096}, "the token"));
  }
  return std::string(trimmed(token));
}

// Each authority has a file of its own, so that a login that fails leaves the last one working.
Result<std::string> keep_authority(const std::string& pem) {
  std::string path = text("{}/ca-{}.pem", login_folder(), crypto::sha256_hex(pem).substr(0, 12));
  TRY(os::replace_file(path, pem, 0644));
  return path;
}

Result<int> login(const os::Arguments& arguments) {
  const net::Address server = TRY(net::parse_url(arguments.operands[0]));
  protocol::ClientFile file{.url = net::to_url(server), .token = TRY(token_in(arguments))};
  const std::string pin = TRY(protocol::pin_of(file.token, TokenKind::user));
  TRY(os::make_folders(login_folder()));
  if (const auto ca = arguments.value("ca"); !ca) {
    file.ca = TRY(keep_authority(TRY(net::fetch_authority(server, pin))));
    file.server_name = net::pool_server_name;
  } else if (*ca != "system") {
    file.ca = TRY(keep_authority(TRY(os::read_input(*ca))));
  }
  const auto status = TRY(
      codec::from_json<api::PoolStatus>(TRY(TRY(Session::open(file)).get(api_path({"status"})))));
  TRY(protocol::write_client_file(login_folder() + "/client.yaml", file));
  os::print(printable(text("Signed in to {} as {} ({}).", file.url, status.user, status.role)) +
            "\n");
  if (os::variable("GPUYARD_CONFIG")) os::tell("GPUYARD_CONFIG is set, and wins over this login.");
  return 0;
}

std::string status_text(const api::PoolStatus& status) {
  Table table;
  table.add({"Server", text("{}, release {}", status.url, status.version)});
  table.add({"You", text("{} ({}), in {}", status.user, status.role,
                         status.teams.empty() ? "no team" : joined(status.teams, ", "))});
  table.add({"Nodes", text("{} of {} online", status.nodes_online, status.nodes)});
  table.add(
      {"Cards",
       text("{} of {} free{}", status.cards_free, status.cards,
            status.cards_simulated > 0 ? text("; {} simulated", status.cards_simulated) : "")});
  table.add({"Jobs", counts_text(status.jobs)});
  if (!status.ready) table.add({"Starting", joined(status.starting, ", ")});
  if (status.problem) table.add({"Problem", *status.problem});
  return table.render();
}

Result<int> status(const os::Arguments& arguments) {
  Session session = TRY(Session::open());
  session.set_patience(0s);
  const std::string json = TRY(session.get(api_path({"status"})));
  TRY(print_record<api::PoolStatus>(arguments, json, status_text));
  return TRY(codec::from_json<api::PoolStatus>(json)).ready ? 0 : 1;
}

std::vector<os::Flag> login_flags() {
  return {
      {"token", "TOKEN", "left out: asked for, or read from the standard input"},
      {"ca", "FILE", "behind a proxy: trust this authority, or \"system\", not the token's pin"}};
}

}  // namespace

Commands connect_commands() {
  return {
      {.name = "login",
       .summary = "Use the pool at this address from now on.",
       .operands = "URL",
       .min_operands = 1,
       .max_operands = 1,
       .flags = login_flags,
       .run = login},
      {.name = "status",
       .summary = "Show the pool in a few lines. Exits 0 once it is ready.",
       .flags = only_json_flag,
       .run = status},
  };
}

}  // namespace gpuyard::cli
