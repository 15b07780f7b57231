#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

namespace donelog::cli {

// What `donelog relay` hands to donelog-relay, as its one argument. It names secrets only by their files, and
// an empty text is one that was not given.
struct RelaySettings {
  std::string store;
  std::string program;  // The start of a command for the user to type.
  bool json = false;
  bool once = false;
  bool dry_run = false;

  std::vector<std::string> urls;
  std::string fleet;
  std::string machine;
  std::uint64_t replicas = 1;

  std::string creds;
  std::string nkey;
  std::string seed_file;
  std::string user;
  std::string password_file;
  std::string token_file;
  bool tls = false;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
};
BOOST_DESCRIBE_STRUCT(RelaySettings, (),
                      (store, program, json, once, dry_run, urls, fleet, machine, replicas, creds, nkey,
                       seed_file, user, password_file, token_file, tls, tls_ca, tls_cert, tls_key))

}  // namespace donelog::cli
