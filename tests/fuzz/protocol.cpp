// Any bytes are a control message or `Errc::invalid_argument`, and a message survives its encoding.

#include "fuzz/rig.hpp"

namespace warren::fuzz {

namespace {

template <class Message>
void check(const Message& sample, Message (*decode)(std::string_view), Input& input) {
  const std::string bytes = input.ConsumeBool() ? edited(bytes_of_message(sample), input)
                                                : input.ConsumeRemainingBytesAsString();
  std::string encoded;
  try {
    const Message message = decode(bytes);
    if constexpr (std::is_same_v<Message, detail::Request>) {
      detail::validate(message);
    }
    encoded = bytes_of_message(message);
  } catch (const Error& error) {
    require(error.code() == Errc::invalid_argument, error.what());
    return;
  }
  require(bytes_of_message(decode(encoded)) == encoded, "a message changes on its way");
}

}  // namespace

void run(Input& input) {
  if (input.ConsumeBool()) {
    check<detail::Request>({.verb = detail::Verb::declare_queue,
                            .name = "orders",
                            .options = {.max_bytes = shm::max_queue_bytes, .max_messages = 1},
                            .exchange = "events",
                            .key = "a.#",
                            .exchange_options = {.alternate = "rest"},
                            .arguments = R"({"a":[1,int8(2),"\n"],"x-match":"any"})"},
                           detail::decode_request, input);
  } else {
    check<detail::Response>(
        {.queues = std::vector<QueueInfo>(1),
         .exchanges = std::vector<ExchangeInfo>(1),
         .bindings =
             {{"events", "orders", "", Binding::Kind::queue, {{"a", Value::array({1.5, true})}}}},
         .status = BrokerStatus{}},
        detail::decode_response, input);
  }
}

}  // namespace warren::fuzz
