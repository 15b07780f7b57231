#pragma once

#include <optional>
#include <string>

#include "cli/protocol/server_connection.h"

namespace donelog::cli {

// The server that DONELOG_URL and its companions name, if any. Their paths become absolute in the
// environment, for children that change directory. Throws kInvalid for a bad URL.
std::optional<Server> server_in_environment();

// This machine's folder for a server, which takes a store's place for saved endings and the output of
// attempts. It may not exist.
std::string folder_for(const Server& server);
bool is_folder_for_server(const std::string& path);

}  // namespace donelog::cli
