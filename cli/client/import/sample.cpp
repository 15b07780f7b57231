#include "cli/client/import/sample.h"

#include <fmt/core.h>

namespace donelog::cli {

void Sample::add_valid(json::View row, bool is_element) {
  ++valid_;
  is_proven_ = is_proven_ || row.text().starts_with("{\"");
  has_bare_scalar_ = has_bare_scalar_ ||
                     (!is_element && row.kind() != json::Kind::kArray && row.kind() != json::Kind::kObject);
}

void Sample::add_invalid(const Error& error) {
  if (invalid_++ > 0) return;
  first_error_ = error;
  has_heading_ = valid_ == 0;
}

bool Sample::looks_like_json() const {
  const bool is_one_column_of_csv = has_heading_ && has_bare_scalar_;
  return is_proven_ || invalid_ == 0 || (valid_ > invalid_ && !is_one_column_of_csv);
}

void Sample::conclude() {
  // A lone bad row is reported as any other, which is one message too.
  if (first_error_ && !looks_like_json() && valid_ + invalid_ > 1) {
    throw Error(Code::kInvalid,
                fmt::format("the file is not JSON, so nothing was imported: {}", first_error_->what()),
                "Give JSON in UTF-8 that is plain, gzip or zstd. Convert CSV first, as in: "
                "mlr --icsv --ojsonl cat FILE");
  }
  is_proven_ = true;
}

}  // namespace donelog::cli
