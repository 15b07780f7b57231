#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/client/route.h"

namespace donelog {

struct OwnerInfo {
  std::string version;
  std::int32_t pid = 0;
  std::string store;  // Its id.
};
BOOST_DESCRIBE_STRUCT(OwnerInfo, (), (version, pid, store))

struct MetricsQuery {
  bool json = false;  // A line of JSON for each sample, in place of Prometheus's text.
};
BOOST_DESCRIBE_STRUCT(MetricsQuery, (), (json))

inline constexpr Route<kGet, Nothing, OwnerInfo> kOwnerRoute{"/v1/owner"};
inline constexpr Route<kPost, Custom, Nothing> kStopRoute{"/v1/stop"};
inline constexpr Route<kGet, Nothing, std::vector<std::string>> kRoutesRoute{"/v1/routes"};
inline constexpr Route<kGet, MetricsQuery, Custom> kMetricsRoute{"/metrics"};

}  // namespace donelog
