#include "projections/secrets/variables.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "engine/base/text.h"
#include "engine/process/process_table.h"

namespace donelog {
namespace {

void add_if_secret(Secrets& secrets, std::string_view variable) {
  const std::size_t equals = variable.find('=');
  const std::string name = lower_case(variable.substr(0, equals));
  const auto says = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (equals != std::string_view::npos &&
      std::ranges::any_of(std::array{"key", "token", "secret", "passw"}, says))
    secrets.add(trim(variable.substr(equals + 1)));
}

}  // namespace

Secrets own_secret_variables() {
  Secrets secrets;
  for (char* const* variable = environ; *variable != nullptr; ++variable) add_if_secret(secrets, *variable);
  return secrets;
}

Secrets secret_variables_of(std::int32_t pid) {
  Secrets secrets;
  const std::string variables = environment_of(pid);
  for (const std::string_view variable : split(variables, '\0')) add_if_secret(secrets, variable);
  return secrets;
}

Secrets secret_variables_in(std::span<const std::string> words) {
  Secrets secrets;
  for (const std::string& word : words) add_if_secret(secrets, word);
  return secrets;
}

}  // namespace donelog
