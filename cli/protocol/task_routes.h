#pragma once

#include <string>
#include <vector>

#include "engine/client/route.h"
#include "projections/markers/ingest.h"
#include "projections/tasks/commands/acknowledge.h"
#include "projections/tasks/commands/attach.h"
#include "projections/tasks/commands/beat.h"
#include "projections/tasks/commands/cancel.h"
#include "projections/tasks/commands/exited.h"
#include "projections/tasks/commands/expect.h"
#include "projections/tasks/commands/finish.h"
#include "projections/tasks/commands/observe.h"
#include "projections/tasks/commands/reopen.h"
#include "projections/tasks/commands/requeue.h"
#include "projections/tasks/commands/start.h"
#include "projections/tasks/views/activity.h"
#include "projections/tasks/views/history.h"
#include "projections/tasks/views/status.h"
#include "projections/tasks/views/summary.h"

namespace donelog {

inline constexpr Route<kPost, Start, Running> kStartRoute{"/v1/tasks/{task}/start", kPathFrom<&Start::task>};
inline constexpr Route<kPost, Attach, Running> kAttachRoute{"/v1/tasks/{task}/attach",
                                                            kPathFrom<&Attach::task>};
inline constexpr Route<kPost, Finish, Finished> kFinishRoute{"/v1/tasks/{task}/finish",
                                                             kPathFrom<&Finish::task>};
inline constexpr Route<kPost, Exited, Finished> kExitRoute{"/v1/tasks/{task}/exit", kPathFrom<&Exited::task>};
inline constexpr Route<kPost, SignOfLife, Heard> kBeatRoute{"/v1/tasks/{task}/beat",
                                                            kPathFrom<&SignOfLife::task>};
inline constexpr Route<kPost, Observe, Observed> kObserveRoute{"/v1/tasks/{task}/observe",
                                                               kPathFrom<&Observe::task>};
inline constexpr Route<kPost, Cancel, Cancelled> kCancelRoute{"/v1/tasks/{task}/cancel",
                                                              kPathFrom<&Cancel::task>};
inline constexpr Route<kPost, Reopen, OpenAgain> kReopenRoute{"/v1/tasks/{task}/reopen",
                                                              kPathFrom<&Reopen::task>};
inline constexpr Route<kPost, Expect, std::vector<Expected>> kExpectRoute{"/v1/expectations"};
inline constexpr Route<kPost, Acknowledge, std::vector<Acknowledged>> kAcknowledgeRoute{"/v1/acks"};
inline constexpr Route<kPost, Requeue, std::vector<Requeued>> kRequeueRoute{"/v1/requeues"};
inline constexpr Route<kPost, Ingest, std::vector<Ingested>> kIngestRoute{"/v1/files"};

inline constexpr Route<kGet, Custom, StatusPage> kStatusRoute{"/v1/tasks"};
inline constexpr Route<kGet, Custom, Status> kTaskRoute{"/v1/tasks/{task}"};
inline constexpr Route<kGet, Nothing, std::vector<HistoryLine>> kHistoryRoute{"/v1/tasks/{task}/history"};
inline constexpr Route<kGet, SummaryQuery, Summary> kSummaryRoute{"/v1/summary"};
inline constexpr Route<kGet, ActivityQuery, ActivityPage> kActivityRoute{"/v1/activity"};

// kStatusRoute. Named tasks come on one page, however many requests that takes.
StatusPage ask_status(Connection& owner, const StatusQuery& query);
std::vector<HistoryLine> ask_history(Connection& owner, const std::string& task);

}  // namespace donelog
