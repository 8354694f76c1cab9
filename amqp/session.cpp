#include "amqp/session.hpp"

#include "amqp/exchange_methods.hpp"
#include "amqp/queue_methods.hpp"

namespace warren::amqp {

namespace {

Deliveries::Verdict verdict_of(bool requeue) {
  return requeue ? Deliveries::Verdict::requeue : Deliveries::Verdict::reject;
}

}  // namespace

void refuse_method(MethodId method) {
  refuse(Reply::command_invalid, "unexpected method {} of class {}",
         static_cast<std::uint16_t>(method), class_of(method));
}

void Session::handle(const Frame& frame, MethodId method) {
  if (assembly_.is_begun()) {
    if (const auto message = assembly_.add(frame)) {
      publishing_.publish(*message);
      assembly_.clear();
    }
    return;
  }
  if (frame.type != FrameType::method) {
    refuse(Reply::unexpected_frame, "expected method frame, got non method frame instead");
  }
  channel_.method = method;
  switch (method) {
    case BasicPublish::id:
      return assembly_.begin(frame.as<BasicPublish>());
    case BasicAck::id: {
      const auto [tag, multiple] = frame.as<BasicAck>();
      return consuming_.deliveries().settle(tag, multiple, Deliveries::Verdict::ack);
    }
    case BasicNack::id: {
      const auto [tag, multiple, requeue] = frame.as<BasicNack>();
      return consuming_.deliveries().settle(tag, multiple, verdict_of(requeue));
    }
    case BasicReject::id: {
      const auto [tag, requeue] = frame.as<BasicReject>();
      return consuming_.deliveries().settle(tag, false, verdict_of(requeue));
    }
    default:
      // What follows a publish must find it delivered.
      channel_.host().rotations.catch_up();
      handle_seldom(frame, method);
  }
}

void Session::handle_seldom(const Frame& frame, MethodId method) {
  switch (method) {
    case ExchangeDeclare::id:
      return carry_out(channel_, frame.as<ExchangeDeclare>());
    case ExchangeDelete::id:
      return carry_out(channel_, frame.as<ExchangeDelete>());
    case ExchangeBind::id:
      return carry_out(channel_, frame.as<ExchangeBind>());
    case ExchangeUnbind::id:
      return carry_out(channel_, frame.as<ExchangeUnbind>());
    case QueueDeclare::id:
      return carry_out(channel_, frame.as<QueueDeclare>());
    case QueueBind::id:
      return carry_out(channel_, frame.as<QueueBind>());
    case QueueUnbind::id:
      return carry_out(channel_, frame.as<QueueUnbind>());
    case QueuePurge::id:
      return carry_out(channel_, frame.as<QueuePurge>());
    case QueueDelete::id:
      return carry_out(channel_, frame.as<QueueDelete>());
    case BasicQos::id:
      return consuming_.carry_out(frame.as<BasicQos>());
    case BasicConsume::id:
      return consuming_.carry_out(frame.as<BasicConsume>());
    case BasicCancel::id:
      return consuming_.carry_out(frame.as<BasicCancel>());
    case BasicGet::id:
      return consuming_.carry_out(frame.as<BasicGet>());
    case BasicCancelOk::id:  // Some clients answer the notice that a queue was deleted.
    case ChannelFlowOk::id:
      return;
    case BasicRecoverAsync::id:
      return recover(frame.as<BasicRecoverAsync>().requeue);
    case BasicRecover::id: {
      const bool requeue = frame.as<BasicRecover>().requeue;
      channel_.answer(!requeue, BasicRecoverOk{});
      return recover(requeue);
    }
    case ConfirmSelect::id:
      publishing_.select_confirms();
      return channel_.answer(frame.as<ConfirmSelect>().no_wait, ConfirmSelectOk{});
    case TxSelect::id:
      publishing_.select_transactions();
      consuming_.deliveries().select_transactions();
      return channel_.send(TxSelectOk{});
    case TxCommit::id:
      return commit();
    case TxRollback::id:
      check_transactional();
      publishing_.roll_back();
      consuming_.deliveries().roll_back();
      return channel_.send(TxRollbackOk{});
    case ChannelFlow::id:
      if (!frame.as<ChannelFlow>().active) {
        refuse(Reply::not_implemented, "active=false");
      }
      return channel_.send(ChannelFlowOk{true});
    case AccessRequest::id:
      return channel_.send(AccessRequestOk{1});
    default:
      refuse_method(method);
  }
}

void Session::recover(bool requeue) {
  if (!requeue) {
    refuse(Reply::not_implemented, "requeue=false");
  }
  consuming_.deliveries().recover();
}

void Session::check_transactional() {
  if (!is_transactional()) {
    refuse(Reply::precondition_failed, "channel is not transactional");
  }
}

void Session::commit() {
  check_transactional();
  publishing_.commit([this](Publishing::Committed published) {
    const bool has_settled_durably = consuming_.deliveries().commit();
    if (published.is_partial) {
      refuse(Reply::precondition_failed, "partial tx completion");
    }
    channel_.answering(false, TxCommitOk{})(published.needs_sync || has_settled_durably);
  });
}

}  // namespace warren::amqp
