#pragma once

#include <memory>
#include <string>

#include <nats/nats.h>

#include "cli/protocol/relay_settings.h"

namespace donelog::cli {

// Owns one of libnats's objects.
template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};
template <class T, void (*Destroy)(T*)>
using Nats = std::unique_ptr<T, Destroyer<Destroy>>;

using NatsOptions = Nats<natsOptions, natsOptions_Destroy>;

// The servers, the credentials and TLS, from the files as they are now. Throws kInvalid if one cannot be
// used.
// `settings` must outlive any connection that is made with them.
NatsOptions nats_options(const RelaySettings& settings);

// What libnats says of a call on this thread that has just failed.
std::string nats_fault(natsStatus status);

}  // namespace donelog::cli
