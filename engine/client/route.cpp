#include "engine/client/route.h"

namespace donelog {

http::Request request_to(std::string_view method, std::string_view path, std::string_view argument) {
  std::string target(path);
  if (const std::size_t open = target.find('{'); open != std::string::npos)
    target.replace(open, target.find('}') + 1 - open, http::percent_encode(argument));
  return {.method = std::string(method), .target = std::move(target)};
}

}  // namespace donelog
