#pragma once

// The class in warren/choices.py for each enum. Its members come in the same order.

#include <warren/warren.hpp>

namespace warren::python {

constexpr const char* class_of(Wait /*any*/) { return "Wait"; }
constexpr const char* class_of(Dispatch /*any*/) { return "Dispatch"; }
constexpr const char* class_of(Overflow /*any*/) { return "Overflow"; }
constexpr const char* class_of(Ack /*any*/) { return "Ack"; }
constexpr const char* class_of(ExchangeType /*any*/) { return "ExchangeType"; }
constexpr const char* class_of(Match /*any*/) { return "Match"; }
constexpr const char* class_of(Message::Standing /*any*/) { return "Standing"; }
constexpr const char* class_of(Binding::Kind /*any*/) { return "BindingKind"; }

}  // namespace warren::python
