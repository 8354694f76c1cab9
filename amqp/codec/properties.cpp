#include "amqp/codec/properties.hpp"

#include "amqp/codec/fields.hpp"

namespace warren::amqp {

namespace {
constexpr unsigned first_flag = 0x8000;
/// No fifteenth property exists, and so no second word of flags.
constexpr unsigned unused_flags = 3;
}  // namespace

Properties Properties::decode(std::string_view bytes) {
  Reader in(bytes);
  const unsigned flags = in.number<std::uint16_t>();
  if ((flags & unused_flags) != 0) {
    refuse(Reply::frame_error, "a content header has unknown property flags {:#06x}", flags);
  }
  Properties properties;
  boost::pfr::for_each_field(properties, [&](auto& property, std::size_t index) {
    if ((flags & first_flag >> index) != 0) {
      read_field(in, property.emplace());
    }
  });
  in.expect_end();
  return properties;
}

void Properties::encode(Buffer& out) const {
  const std::size_t start = out.size();
  std::uint16_t flags = 0;
  put(out, flags);
  boost::pfr::for_each_field(*this, [&](const auto& property, std::size_t index) {
    if (property) {
      flags |= first_flag >> index;
      put_field(out, *property);
    }
  });
  store(out.data() + start, flags);
}

}  // namespace warren::amqp
