// Any bytes are frames, tables and properties or a `ProtocolError`, and survive their encoding.

#include "amqp/codec/frame.hpp"
#include "amqp/codec/mapping.hpp"
#include "fuzz/rig.hpp"

namespace warren::fuzz {

namespace {

using namespace amqp;

std::string sample_table() {
  Buffer out;
  const Value nested = Value::table({{"d", Decimal{-15, 1}}, {"t", Value::timestamp(9)}});
  return std::string(put_table(out, {{"CC", Value::array({"key", 1.5, Value(), nested})},
                                     {"x-amqp-type", Value::bytes("b")},
                                     {"n", std::int16_t{-1}},
                                     {"f", 1.5F}})
                         .bytes);
}

void check_table(const std::string& bytes) {
  const Table table = FieldTable{bytes}.decode();
  Buffer out;
  require(put_table(out, table).decode() == table, "a table changes on its way");
}

void check_properties(const std::string& bytes) {
  const auto properties = Properties::decode(bytes);
  Buffer out;
  properties.encode(out);
  require(out.view() == bytes, "properties change on their way");
  ToNative to_native;
  for (const Header& header : to_native(properties).headers) {
    require(Value::parse(header.type, header.value) == Value(header), "a header is ill written");
  }
}

void check_frames(std::string_view bytes) {
  for (std::string_view rest = bytes; const auto frame = take_frame(rest, 4096); bytes = rest) {
    Buffer out;
    put_frame(out, *frame);
    require(bytes.starts_with(out.view()), "a frame changes on its way");
    if (frame->method() == BasicConsume::id) {
      frame->as<BasicConsume>().arguments.decode();
    }
  }
}

}  // namespace

void run(Input& input) {
  const std::string table = sample_table();
  Buffer sample;
  const auto bytes = [&] {
    return input.ConsumeBool() ? edited(std::string(sample.view()), input)
                               : input.ConsumeRemainingBytesAsString();
  };
  try {
    switch (pick(input, 3)) {
      case 0:
        sample.append(table);
        return check_table(bytes());
      case 1:
        Properties{.content_type = "",
                   .headers = FieldTable{table},
                   .priority = 3,
                   .expiration = "60",
                   .timestamp = 1}
            .encode(sample);
        return check_properties(bytes());
      default:
        put_method(sample, 1, BasicConsume{0, "q", "tag", false, true, false, true, {table}});
        return check_frames(bytes());
    }
  } catch (const ProtocolError& error) {
    require(error.code() != Reply::internal_error, error.what());
  }
}

}  // namespace warren::fuzz
