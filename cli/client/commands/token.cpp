#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/render/table.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"
#include "projections/secrets/tokens.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog::cli {
namespace {

constexpr const char* kScopes = "The scopes are read, append, executor, collector and admin.";
constexpr std::size_t kMostLimits = 100;  // They travel in the header of each request.

struct Listed : Token {
  bool expired = false;
};
BOOST_DESCRIBE_STRUCT(Listed, (), (name, scopes, stream_prefixes, tasks, teams, created, expires, expired))

std::vector<Scope> scopes_of(const Invocation& call) {
  std::vector<Scope> scopes;
  for (const std::string& text : call.texts("scope")) {
    for (const std::string_view word : split(text, ',')) {
      const auto scope = from_name<Scope>(lower_case(trim(word)));
      if (!scope) throw Error(Code::kInvalid, "there is no scope " + in_quotes(word), kScopes);
      if (std::ranges::count(scopes, *scope) == 0) scopes.push_back(*scope);
    }
  }
  if (scopes.empty()) throw Error(Code::kInvalid, "a token needs a --scope", kScopes);
  return scopes;
}

// A limit that limits nothing would give a token more than its maker believes.
std::vector<std::string> limits_of(const Invocation& call, const Token& token, std::string_view flag,
                                   Scope scope) {
  std::vector<std::string> limits = call.texts(flag);
  if (!limits.empty() && (!token.has(scope) || token.has(Scope::kAdmin))) {
    throw Error(Code::kInvalid, fmt::format("--{} narrows only the scope {}", flag, name_of(scope)),
                token.has(Scope::kAdmin)
                    ? "Nothing narrows admin. Give the other scopes in its place."
                    : fmt::format("Add --scope {}, or leave --{} out.", name_of(scope), flag));
  }
  if (limits.size() > kMostLimits)
    throw Error(Code::kInvalid, fmt::format("--{} is given more than {} times", flag, kMostLimits),
                "Make several tokens.");
  for (const std::string& limit : limits) check_name(fmt::format("value of --{}", flag), limit);
  return limits;
}

void create(Invocation& call, const std::string& name) {
  check_name("token's name", name);
  Token token{.name = name, .scopes = scopes_of(call), .created = SystemClock().now()};
  token.stream_prefixes = limits_of(call, token, "stream-prefix", Scope::kAppend);
  token.tasks = limits_of(call, token, "task", Scope::kExecutor);
  std::ranges::for_each(token.tasks, check_task_id);
  token.teams = limits_of(call, token, "team", Scope::kCollector);
  token.expires = call.parsed("expires", [&](const std::string& text) {
    const auto time = parse_date_time(trim(text), Zone::kLocal);
    if (time && *time <= token.created) throw Error(Code::kInvalid, in_quotes(text) + " has passed");
    return time ? *time : token.created + parse_positive_duration(text);
  });
  call.out().secrets().refuse_in(json::encode(token), "the token's name or limit");
  const std::string secret = create_token(call.store(), token);
  try {
    call.out().line(call.out().json() ? json::Object().add("name", name).add("token", secret).text()
                                      : secret);
    call.out().flush();
  } catch (const std::exception&) {
    revoke_token(call.store(), name);  // Nobody has it.
    throw;
  }
  call.out().note(
      "This secret is not shown again. Keep it in a private file, and name that in DONELOG_TOKEN_FILE.");
}

std::string rights_of(const Token& token) {
  std::vector<std::string> rights;
  for (const Scope scope : token.scopes) {
    std::string& right = rights.emplace_back(name_of(scope));
    if (scope == Scope::kAppend && !token.stream_prefixes.empty())
      right += fmt::format(" ({}…)", join(token.stream_prefixes, "…, "));
    if (scope == Scope::kExecutor && !token.tasks.empty())
      right += fmt::format(" ({})", join(token.tasks, ", "));
    if (scope == Scope::kCollector && !token.teams.empty())
      right += fmt::format(" ({})", join(token.teams, ", "));
  }
  return join(rights, ", ");
}

void list(Invocation& call) {
  Output& out = call.out();
  Table table(out, {"NAME", "CREATED", "EXPIRES", "SCOPES"});
  const std::vector<Token> tokens = read_tokens(call.store());
  for (const Token& token : tokens) {
    const bool expired = token.has_expired(SystemClock().now());
    const Cell expires = expired ? Cell{"expired", Colour::kRed}
                                 : Cell{token.expires ? format_local_time(*token.expires) : "never"};
    out.json() ? out.line(json::encode(Listed{token, expired}))
               : table.add({{token.name},
                            {format_local_time(token.created), Colour::kFaint},
                            expires,
                            {rights_of(token)}});
  }
  table.flush();
  if (tokens.empty())
    out.note(
        fmt::format("There are no tokens. Make one: {} token create NAME --scope SCOPE", call.program()));
}

void revoke(Invocation& call, const std::string& name) {
  if (!revoke_token(call.store(), name))
    throw Error(Code::kNotFound, "there is no token named " + in_quotes(name, 200),
                "See their names: donelog token list");
  call.out().line(call.out().json() ? json::Object().add("name", name).add("revoked", true).text()
                                    : printable(name) + " is revoked.");
}

Exit run(Invocation& call) {
  const std::vector<std::string>& words = call.arguments();
  const std::string action = words.empty() ? "list" : lower_case(words[0]);
  const auto is_given = [&](const char* flag) { return call.text(flag).has_value(); };
  const bool has_flags =
      std::ranges::any_of(std::array{"scope", "stream-prefix", "task", "team", "expires"}, is_given);
  if (action == "create" && words.size() == 2) {
    create(call, words[1]);
  } else if (action == "revoke" && words.size() == 2 && !has_flags) {
    revoke(call, words[1]);
  } else if (action == "list" && words.size() < 2 && !has_flags) {
    list(call);
  } else {
    throw Error(Code::kInvalid, "token takes `create NAME` with its flags, `list`, or `revoke NAME`",
                "See: donelog help token");
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "token",
    .group = Group::kCare,
    .summary = "Create, list and revoke the tokens that `serve` accepts",
    .description =
        "`create NAME` prints the secret, once. Only its hash is kept, and no backup has that, so a restored "
        "store has no tokens.\n\n"
        "`read` may read records and tasks, and hold cursors of its own. `append` may append events. "
        "`executor` may start, beat and finish tasks, and read nothing. `collector` may read tasks, "
        "acknowledge and wake. `admin` may do all that, use any cursor, verify and redact.\n\n"
        "`revoke NAME` takes effect at once, on open streams too.",
    .arguments = {{"ACTION", "`create NAME`, `list` or `revoke NAME`", Arity::kAny, "create list revoke"}},
    .flags = {{.name = "scope",
               .value = "SCOPE",
               .help = "What it may do. Repeat it for several",
               .repeatable = true,
               .choices = "read append executor collector admin"},
              {.name = "stream-prefix",
               .value = "PREFIX",
               .help = "Append only to streams that start so. Repeat it for several",
               .repeatable = true},
              {.name = "task",
               .value = "TASK",
               .help = "Be the executor of this task only. Repeat it for several",
               .repeatable = true},
              {.name = "team",
               .value = "NAME",
               .help = "Collect for this team only. Repeat it for several",
               .repeatable = true},
              {.name = "expires",
               .value = "WHEN",
               .help = "A duration from now, or a date and time. Without it, never"}},
    .json =
        "`name` and the secret as `token`. `list` prints `name`, `scopes`, `stream_prefixes`, `tasks`, "
        "`teams`, `created`, `expires` and `expired`.",
    .examples = {{"For one executor, for a day",
                  "donelog token create box-42 --scope executor --task task-42 --expires 1d >token"},
                 {"See what there is", "donelog token list"},
                 {"End one", "donelog token create old --scope read >/dev/null && donelog token revoke old"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
