// The way in for whoever holds the data folder.
#pragma once

#include "server/pool_server.h"
#include "store/tokens.h"

namespace gpuyard::server {

// The oldest admin. A pool without one gets "admin", mapped to the account that runs the server.
Result<User> ensure_admin(engine::Engine& engine);

// Writes FOLDER/client.yaml with a new token if it is missing, and otherwise keeps its URL current.
Status ensure_client_file(PoolServer& server, const User& admin);

// Stores a token on the server's own authority, and gives its text.
Result<std::string> issue_own_token(PoolServer& server, store::Token token);

}  // namespace gpuyard::server
