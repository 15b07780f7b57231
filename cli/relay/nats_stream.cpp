#include "cli/relay/nats_stream.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>

#include <fmt/core.h>

#include "cli/relay/nats_options.h"
#include "cli/terminal/document.h"
#include "engine/base/text.h"
#include "engine/client/log_routes.h"

namespace donelog::cli {
namespace {

using relay::Message;
using Steady = std::chrono::steady_clock;
using Msg = Nats<natsMsg, natsMsg_Destroy>;
using ConsumerInfo = Nats<jsConsumerInfo, jsConsumerInfo_Destroy>;
using StreamInfo = Nats<jsStreamInfo, jsStreamInfo_Destroy>;

constexpr const char* kFollows = "Donelog-Follows";
constexpr const char* kRefills = "Donelog-Refills";
constexpr std::int64_t kHeaderRoom = 256;

// One request to the consumer. It is answered as messages come, and ends when it is full or expires.
constexpr int kPullMessages = 1000;
constexpr std::int64_t kPullBytes = relay::kMaxBatchBytes + 64 * 1024;
constexpr std::chrono::nanoseconds kPullExpiry = 5s;
constexpr std::chrono::nanoseconds kHeartbeat = 1s;
// Since 2.15, a stream that names no limit takes only 1,000 consumers, and each store has one.
constexpr std::int64_t kMostConsumers = 1'000'000;
constexpr std::uint64_t kMostRecovered = 200;
// Statuses that end a request while nothing is wrong with the consumer.
constexpr auto kCallsForNextPull = std::to_array<std::string_view>({"Batch Completed", "Leadership Change"});
// The server then forgets the consumer. A machine that comes back makes another.
constexpr std::chrono::nanoseconds kConsumerIdle = 24h;

std::string_view header_of(natsMsg* message, const char* name) {
  const char* value = nullptr;
  return natsMsgHeader_Get(message, name, &value) == NATS_OK && value != nullptr ? value : "";
}

Message message_of(natsMsg* message, relay::Mark mark) {
  Message read{.mark = mark, .refills = parse_number(header_of(message, kRefills))};
  if (const auto follows = split(header_of(message, kFollows), ' '); follows.size() == 2) {
    read.follows = {parse_number(follows[0]).value_or(0),
                    static_cast<std::int64_t>(parse_number(follows[1]).value_or(0))};
  }
  if (const int size = natsMsg_GetDataLength(message); size > 0)
    read.events.assign(natsMsg_GetData(message), static_cast<std::size_t>(size));
  return read;
}

// A server's limits show in the consumer's settings. Messages are acknowledged only between two requests.
std::int64_t largest_batch(const jsConsumerConfig& config) {
  std::int64_t batch = kPullMessages;
  for (const std::int64_t limit : {config.MaxRequestBatch, config.MaxAckPending}) {
    if (limit > 0) batch = std::min(batch, limit);
  }
  return batch;
}

// Where the library's threads leave things. They may outlive their connection, so they share it.
struct Mailbox {
  std::mutex mutex;
  std::condition_variable changed;
  natsSubscription* inbox = nullptr;  // What comes for an earlier one is dropped.
  std::vector<Msg> messages;
  bool is_rung = false;
  bool is_cut = false;

  void change(const auto& how) {
    const std::lock_guard lock(mutex);
    how();
    changed.notify_one();
  }
};

// libnats has no way to wait for a connection's last callback, so this lasts as long as the process.
Mailbox& mailbox() {
  static auto* const box = new Mailbox;
  return *box;
}

class NatsStream final : public relay::Stream {
 public:
  NatsStream(RelaySettings settings, const std::string& store_id)
      : settings_(std::move(settings)),
        name_(stream_name(settings_.fleet)),
        subjects_(fmt::format("donelog.{}.*", settings_.fleet)),
        subject_(fmt::format("donelog.{}.{}", settings_.fleet, store_id)),
        consumer_(store_id) {}

  void open(Duration patience) override {
    patience_ = patience;
    inbox_.reset();
    context_.reset();
    mailbox().change([] { mailbox().is_cut = false; });
    if (!connection_ || natsConnection_IsClosed(connection_.get())) connect();
    if (natsConnection_Status(connection_.get()) != NATS_CONN_STATUS_CONNECTED) throw cut_off();
    jsOptions options;
    jsOptions_Init(&options);
    options.Wait = patience / 1ms;
    jsCtx* context = nullptr;
    check(natsConnection_JetStream(&context, connection_.get(), &options), "use JetStream");
    context_.reset(context);

    StreamInfo found = info();
    if (!found) found = create();
    room_ = natsConnection_GetMaxPayload(connection_.get());
    if (found->Config->MaxMsgSize > 0) room_ = std::min<std::int64_t>(room_, found->Config->MaxMsgSize);
  }

  std::uint64_t room() const override {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(room_ - kHeaderRoom, 1));
  }

  relay::Mark last() override {
    const StreamInfo found = info();
    if (!found) throw Error(Code::kUnavailable, fmt::format("the stream {} was deleted", name_));
    return found->State.Msgs == 0 ? relay::Mark{} : relay::Mark{found->State.LastSeq, found->State.LastTime};
  }

  std::optional<Message> get(std::uint64_t sequence) override {
    natsMsg* found = nullptr;
    jsErrCode code{};
    const natsStatus status = js_GetMsg(&found, context_.get(), name_.c_str(), sequence, nullptr, &code);
    if (code == JSNoMessageFoundErr) return std::nullopt;
    check(status, "read from the stream");
    const Msg message(found);
    return message_of(found, {natsMsg_GetSequence(found), natsMsg_GetTime(found)});
  }

  // It has no Nats-Msg-Id, since the server's window of duplicates would swallow what is published again.
  std::uint64_t publish(const Message& message) override {
    natsMsg* made = nullptr;
    check(natsMsg_Create(&made, subject_.c_str(), nullptr, message.events.data(),
                         static_cast<int>(message.events.size())),
          "publish");
    const Msg owned(made);
    const auto set = [&](const char* name, const std::string& value) {
      check(natsMsgHeader_Set(made, name, value.c_str()), "publish");
    };
    set("Content-Type", std::string(kBatchType));
    set(kFollows, fmt::format("{} {}", message.follows.sequence, message.follows.stamp));
    if (message.refills) set(kRefills, std::to_string(*message.refills));
    jsPubAck* receipt = nullptr;
    check(js_PublishMsg(&receipt, context_.get(), made, nullptr, nullptr), "publish");
    return Nats<jsPubAck, jsPubAck_Destroy>(receipt)->Sequence;
  }

  void read_after(std::uint64_t sequence) override {
    recovered_.clear();
    acknowledgement_.clear();
    batch_ = largest_batch(*place_consumer(sequence)->Config);
    inbox_name_ = "_INBOX." + random_hex(12);
    const std::string replies = inbox_name_ + ".*";
    natsSubscription* made = nullptr;
    const auto on_message = [](natsConnection*, natsSubscription* inbox, natsMsg* message, void*) {
      Msg owned(message);
      mailbox().change([&] {
        if (inbox == mailbox().inbox) mailbox().messages.push_back(std::move(owned));
      });
    };
    check(natsConnection_Subscribe(&made, connection_.get(), replies.c_str(), on_message, nullptr),
          "subscribe");
    inbox_.reset(made);
    mailbox().change([&] {
      mailbox().inbox = made;
      mailbox().messages.clear();
    });
    left_ = 0;
  }

  relay::Reading next(Duration timeout) override {
    if (!recovered_.empty()) return {.messages = std::exchange(recovered_, {}), .is_resumed = true};
    if (left_ <= 0) pull();
    Mailbox& box = mailbox();
    std::unique_lock lock(box.mutex);
    const Steady::time_point silent_at = heard_ + patience_;
    box.changed.wait_until(lock, std::min(Steady::now() + timeout, silent_at),
                           [&] { return !box.messages.empty() || box.is_rung || box.is_cut; });
    box.is_rung = false;
    if (box.is_cut) throw cut_off();
    const std::vector<Msg> messages = std::exchange(box.messages, {});
    lock.unlock();
    if (messages.empty() && Steady::now() >= silent_at)
      throw Error(Code::kUnavailable, "the stream's consumer has fallen silent");

    relay::Reading reading;
    for (const Msg& message : messages) take(message, reading);
    return reading;
  }

  void acknowledge() override {
    if (const std::string last = std::exchange(acknowledgement_, {}); !last.empty())
      check(natsConnection_PublishString(connection_.get(), last.c_str(), "+ACK"), "acknowledge");
  }

  void ring() override {
    mailbox().change([] { mailbox().is_rung = true; });
  }

 private:
  // The library reconnects by itself, also to the servers that a cluster has told it of.
  void connect() {
    connection_.reset();
    NatsOptions options;
    try {
      options = nats_options(settings_);
    } catch (const Error& error) {
      throw Error(Code::kUnavailable, error.what(), error.hint());  // The file may be about to be replaced.
    }
    natsOptions* set = options.get();
    natsOptions_SetName(set, ("donelog-relay " + consumer_).c_str());
    natsOptions_SetTimeout(set, patience_ / 1ms);
    natsOptions_SetMaxReconnect(set, -1);
    natsOptions_SetReconnectWait(set, 250);
    natsOptions_SetPingInterval(set, 10'000);
    natsOptions_SetSendAsap(set, true);
    natsOptions_SetFailRequestsOnDisconnect(set, true);
    natsOptions_SetDisconnectedCB(
        set, [](natsConnection*, void*) { mailbox().change([] { mailbox().is_cut = true; }); }, nullptr);
    // The default prints. What matters shows in the call that fails next.
    natsOptions_SetErrorHandler(set, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
    natsConnection* made = nullptr;
    if (const natsStatus status = natsConnection_Connect(&made, set); status != NATS_OK) {
      throw Error(Code::kUnavailable,
                  fmt::format("cannot connect to {}: {}", join(settings_.urls, ","), nats_fault(status)),
                  status == NATS_CONNECTION_AUTH_FAILED ? "Check the credentials: donelog help relay" : "");
    }
    connection_.reset(made);
  }

  static Error cut_off() { return {Code::kUnavailable, "the connection to the server was lost"}; }

  void check(natsStatus status, std::string_view what) const {
    if (status == NATS_OK) return;
    std::string fault = nats_fault(status);
    if (natsConnection_Status(connection_.get()) != NATS_CONN_STATUS_CONNECTED) throw cut_off();
    const char* refusal = nullptr;
    if (status == NATS_TIMEOUT &&
        natsConnection_GetLastError(connection_.get(), &refusal) == NATS_NOT_PERMITTED)
      fault = "the user lacks a permission on donelog.>, $JS.> or _INBOX.>";
    throw Error(Code::kUnavailable, fmt::format("cannot {}: {}", what, fault),
                status == NATS_NO_RESPONDERS ? "Check that JetStream is on, and has a leader." : "");
  }

  StreamInfo info() const {
    jsStreamInfo* found = nullptr;
    jsErrCode code{};
    const natsStatus status = js_GetStreamInfo(&found, context_.get(), name_.c_str(), nullptr, &code);
    if (code != JSStreamNotFoundErr) check(status, "look up the stream " + name_);
    return StreamInfo(found);
  }

  StreamInfo create() const {
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    const char* subjects = subjects_.c_str();
    config.Name = name_.c_str();
    config.Subjects = &subjects;
    config.SubjectsLen = 1;
    config.Storage = js_FileStorage;
    config.Replicas = static_cast<std::int64_t>(settings_.replicas);
    // A new machine needs every message, in order.
    config.Discard = js_DiscardNew;
    config.DenyDelete = true;
    config.DenyPurge = true;
    config.MaxConsumers = kMostConsumers;
    jsStreamInfo* made = nullptr;
    jsErrCode code{};
    natsStatus status = js_AddStream(&made, context_.get(), &config, nullptr, &code);
    if (code == JSMaximumConsumersLimitErr) {
      config.MaxConsumers = -1;  // The account's own limit then holds.
      status = js_AddStream(&made, context_.get(), &config, nullptr, nullptr);
    }
    check(status, "create the stream " + name_);
    return StreamInfo(made);
  }

  // Whether all that the consumer has delivered after `sequence` could be read again.
  bool recover(std::uint64_t sequence, std::uint64_t delivered) {
    if (delivered > sequence + kMostRecovered) return false;
    std::vector<Message> messages;
    for (std::size_t bytes = 0; sequence < delivered;) {
      std::optional<Message> message = get(++sequence);
      if (!message) return false;
      bytes += message->events.size();
      if (bytes > relay::kMaxBatchBytes) return false;
      messages.push_back(std::move(*message));
    }
    recovered_ = std::move(messages);
    return true;
  }

  // The store's place is the truth. A consumer that is far past it is made anew, which in a cluster that
  // lacks a server can take an election.
  ConsumerInfo place_consumer(std::uint64_t sequence) {
    jsConsumerInfo* found = nullptr;
    jsErrCode code{};
    const natsStatus status =
        js_GetConsumerInfo(&found, context_.get(), name_.c_str(), consumer_.c_str(), nullptr, &code);
    if (code != JSConsumerNotFoundErr) check(status, "look up the store's consumer");
    if (ConsumerInfo old(found); old) {
      if (recover(sequence, old->Delivered.Stream)) return old;
      check(js_DeleteConsumer(context_.get(), name_.c_str(), consumer_.c_str(), nullptr, nullptr),
            "reset the store's consumer");
    }
    return create_consumer(sequence);
  }

  ConsumerInfo create_consumer(std::uint64_t sequence) const {
    jsConsumerConfig config;
    jsConsumerConfig_Init(&config);
    config.Durable = consumer_.c_str();
    config.DeliverPolicy = js_DeliverByStartSequence;
    config.OptStartSeq = sequence + 1;
    config.AckPolicy = js_AckAll;
    config.MaxAckPending = std::int64_t{4} * kPullMessages;
    config.InactiveThreshold = kConsumerIdle.count();
    jsConsumerInfo* made = nullptr;
    jsErrCode code{};
    natsStatus status = js_AddConsumer(&made, context_.get(), name_.c_str(), &config, nullptr, &code);
    if (code == JSConsumerMaxPendingAckExcessErr) {
      config.MaxAckPending = 0;  // The server then picks what its limits allow.
      status = js_AddConsumer(&made, context_.get(), name_.c_str(), &config, nullptr, &code);
    }
    if (code == JSMaximumConsumersLimitErr) {
      throw Error(Code::kUnavailable, fmt::format("the stream {} takes no more consumers", name_),
                  "Each store needs one. Raise max_consumers of the stream or the account, or else the "
                  "server's default_max_consumers.");
    }
    check(status, "create the store's consumer");
    return ConsumerInfo(made);
  }

  // The library's own fetch cannot be woken, and hands nothing over until its batch is done.
  void pull() {
    acknowledge();  // No more often, since a cluster has to agree on every acknowledgement of every store.
    const std::string subject = fmt::format("$JS.API.CONSUMER.MSG.NEXT.{}.{}", name_, consumer_);
    const std::string request = cli::line_of({{"batch", batch_},
                                              {"max_bytes", std::exchange(pull_bytes_, kPullBytes)},
                                              {"expires", kPullExpiry.count()},
                                              {"idle_heartbeat", kHeartbeat.count()}});
    reply_ = fmt::format("{}.{}", inbox_name_, ++pulls_);
    check(natsConnection_PublishRequestString(connection_.get(), subject.c_str(), reply_.c_str(),
                                              request.c_str()),
          "ask for messages");
    left_ = batch_;
    heard_ = Steady::now();
  }

  void take(const Msg& message, relay::Reading& reading) {
    heard_ = Steady::now();
    const char* reply = natsMsg_GetReply(message.get());
    if (reply == nullptr || *reply == '\0') return take_status(message.get(), reading);
    jsMsgMetaData* found = nullptr;
    check(natsMsg_GetMetaData(&found, message.get()), "read a message");
    const Nats<jsMsgMetaData, jsMsgMetaData_Destroy> meta(found);
    reading.is_resumed = reading.is_resumed || left_ == batch_;
    --left_;
    reading.messages.push_back(message_of(message.get(), {meta->Sequence.Stream, meta->Timestamp}));
    reading.pending = meta->NumPending;
    acknowledgement_ = reply;
  }

  void take_status(natsMsg* message, relay::Reading& reading) {
    const std::string_view status = header_of(message, "Status");
    const std::string_view description = header_of(message, "Description");
    // A status may follow the last message of its request, and so come once the next is under way.
    if (status == "100" || natsMsg_GetSubject(message) != reply_) return;
    const bool is_full = description.find("MaxBytes") != std::string_view::npos;
    const bool has_expired = status == "408";
    if (!has_expired && !is_full && std::ranges::count(kCallsForNextPull, description) == 0) {
      throw Error(Code::kUnavailable,
                  fmt::format("the stream's consumer answered {} {}", status, description));
    }
    const bool is_empty = std::exchange(left_, 0) == batch_;
    reading.is_idle = is_empty && has_expired;
    // No relay published so large a message, but it has to be got past.
    if (is_empty && is_full) pull_bytes_ = natsConnection_GetMaxPayload(connection_.get()) + kPullBytes;
  }

  const RelaySettings settings_;
  const std::string name_;
  const std::string subjects_;
  const std::string subject_;
  const std::string consumer_;
  Duration patience_{};
  std::int64_t room_ = 0;

  Nats<natsConnection, natsConnection_Destroy> connection_;
  Nats<jsCtx, jsCtx_Destroy> context_;
  Nats<natsSubscription, natsSubscription_Destroy> inbox_;
  std::string inbox_name_;
  std::string acknowledgement_;     // The subject on which to acknowledge the last message.
  std::vector<Message> recovered_;  // Delivered before a failure, and never appended.
  std::int64_t batch_ = 0;          // Messages that each request asks for.
  std::int64_t left_ = 0;           // Those that the request under way may still bring.
  std::uint64_t pulls_ = 0;
  std::string reply_;  // The subject of that request's statuses.
  std::int64_t pull_bytes_ = kPullBytes;
  Steady::time_point heard_;
};

}  // namespace

std::string stream_name(const std::string& fleet) {
  return "donelog-" + fleet;
}

std::unique_ptr<relay::Stream> nats_stream(const RelaySettings& settings, const std::string& store_id) {
  return std::make_unique<NatsStream>(settings, store_id);
}

}  // namespace donelog::cli
