#include "amqp/publishing.hpp"

namespace warren::amqp {

namespace {

bool is_direct_reply(const Publication& message) {
  return message.exchange.empty() && message.key.starts_with(reply_queue_prefix);
}

}  // namespace

Publishing::Kept::Kept(Peer& peer, const Publication& message, std::vector<std::string> routed_to)
    : publication(message), queues(std::move(routed_to)), charge(peer.content_bytes) {
  const auto parts = {&publication.exchange, &publication.key, &publication.properties,
                      &publication.body};
  std::size_t size = 0;
  for (const std::string_view* part : parts) {
    size += part->size();
  }
  bytes.room(size);
  for (std::string_view* part : parts) {
    bytes.append(*part);
    *part = bytes.view().substr(bytes.size() - part->size());
  }
  for (const std::string& queue : queues) {
    size += sizeof(std::string) + queue.size();
  }
  charge.set(sizeof(Kept) + size);
}

void Publishing::publish(const Publication& message) {
  if (is_transactional_) {
    keep_for_commit(message);
  } else if (!try_publish(message)) {
    // The connection is not refused for this, since it stops being read soon after.
    blocked_.emplace(channel_.peer(), message, std::vector<std::string>());
    channel_.await_room([this] {
      if (try_publish(blocked_->publication)) {
        blocked_.reset();
      }
      return !blocked_;
    });
    return;
  }
  if (ends_turn()) {
    channel_.yield();
  }
}

bool Publishing::ends_turn() {
  constexpr std::size_t copies_per_turn = 8192;
  const bool ends = copies_ >= copies_per_turn;
  copies_ = ends ? 0 : copies_;
  return ends;
}

bool Publishing::try_publish(const Publication& message) {
  const Outcome outcome = offer(message, nullptr);
  if (confirms_ && outcome != Outcome::blocked) {
    confirms_->add(outcome);
  }
  return outcome != Outcome::blocked;
}

PublishOptions& Publishing::options_of(Properties& properties) {
  if (const std::string& user = channel_.peer().greeting().user;
      properties.user_id && *properties.user_id != user) {
    refuse(Reply::precondition_failed,
           "user_id property set to '{}' but authenticated user was '{}'", *properties.user_id,
           user);
  }
  if (properties.reply_to == direct_reply_to) {
    if (channel_.reply_queue.empty()) {
      refuse(Reply::precondition_failed, "fast reply consumer does not exist");
    }
    properties.reply_to = channel_.reply_queue;
  }
  PublishOptions& options = channel_.host().to_native(properties);
  options.skip_refused = true;
  return options;
}

Receipt Publishing::hand_over(const Publication& message, const PublishOptions& options,
                              const std::vector<std::string>* queues) {
  Peer& peer = channel_.peer();
  try {
    Publisher& publisher = peer.publisher(message.exchange);
    if (queues == nullptr) {
      return publisher.offer(message.key, message.body, options);
    }
    const std::vector<std::string_view> names(queues->begin(), queues->end());
    return publisher.offer_to(names, message.key, message.body, options);
  } catch (const Error& error) {
    peer.check_publishable(message.exchange);
    if (error.code() != Errc::not_found || queues == nullptr) {
      throw;
    }
    if (!is_direct_reply(message)) {
      refuse(Reply::resource_error, "a queue was deleted before the commit: {}", error.what());
    }
    return {};
  }
}

Outcome Publishing::offer(const Publication& message, const std::vector<std::string>* queues) {
  Host& host = channel_.host();
  auto properties = Properties::decode(message.properties);
  const Receipt receipt = hand_over(message, options_of(properties), queues);
  copies_ += receipt.matched > 1 || queues != nullptr ? receipt.matched : 0;
  if (receipt.blocked) {
    return Outcome::blocked;
  }
  if (receipt.matched == 0 && message.mandatory && !is_direct_reply(message)) {
    channel_.send(
        BasicReturn{Reply::no_route, "NO_ROUTE", message.exchange, message.key},
        [&](Buffer& out) { out.append(message.properties); }, message.body);
  }
  for (const std::string_view queue : receipt.queues) {
    channel_.peer().count_queue(queue);
    host.rotations.wake(queue, properties.expiration.has_value());
  }
  if (receipt.reached < receipt.matched) {
    return Outcome::refused;
  }
  const auto is_quorum = [&](std::string_view queue) { return host.quorum_queues.contains(queue); };
  return receipt.durable && (properties.delivery_mode == Properties::persistent ||
                             std::ranges::any_of(receipt.queues, is_quorum))
             ? Outcome::unsynced
             : Outcome::taken;
}

void Publishing::select_confirms() {
  if (is_transactional_) {
    refuse(Reply::precondition_failed, "cannot switch from tx to confirm mode");
  }
  if (!confirms_) {
    confirms_.emplace(channel_);
  }
}

void Publishing::flush_confirms() {
  if (confirms_) {
    confirms_->flush();
  }
}

void Publishing::select_transactions() {
  if (confirms_) {
    refuse(Reply::precondition_failed, "cannot switch from confirm to tx mode");
  }
  is_transactional_ = true;
}

void Publishing::keep_for_commit(const Publication& message) {
  Peer& peer = channel_.peer();
  peer.check_publishable(message.exchange);
  auto properties = Properties::decode(message.properties);
  const PublishOptions& options = options_of(properties);
  uncommitted_.emplace_back(peer, message,
                            peer.client()
                                .exchange(message.exchange)
                                .route(message.key, options.headers, options.more_keys));
  copies_ += 1 + uncommitted_.back().queues.size();
  check_content_bytes(peer);
}

void Publishing::commit(std::function<void(Committed)> then) {
  committed_ = {};
  go_on_committing(then);
}

void Publishing::go_on_committing(const std::function<void(Committed)>& then) {
  if (!try_commit(then)) {
    channel_.await_room([this, then] { return try_commit(then); });
  }
}

bool Publishing::try_commit(const std::function<void(Committed)>& then) {
  for (; !uncommitted_.empty(); uncommitted_.pop_front()) {
    if (ends_turn()) {
      channel_.yield([this, then] { go_on_committing(then); });
      return true;
    }
    const Kept& kept = uncommitted_.front();
    const Outcome outcome = offer(kept.publication, &kept.queues);
    if (outcome == Outcome::blocked) {
      return false;
    }
    committed_.is_partial |= outcome == Outcome::refused;
    committed_.needs_sync |= outcome == Outcome::unsynced;
  }
  then(committed_);
  return true;
}

}  // namespace warren::amqp
