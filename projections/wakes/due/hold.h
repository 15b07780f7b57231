#pragma once

#include "projections/wakes/due/wakes.h"

namespace donelog {

class Transaction;

// As `Wakes::hold`.
void carry_out(Transaction& transaction, const Holds& holds);

}  // namespace donelog
