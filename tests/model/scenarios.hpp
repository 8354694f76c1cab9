#pragma once

#include <memory>

#include "model/checker.hpp"

namespace warren::model {

class Stage;

using Script = std::unique_ptr<Scenario> (*)(Stage&);

template <class Kind>
std::unique_ptr<Scenario> script(Stage& stage) {
  return std::make_unique<Kind>(stage);
}

// claims.cpp
extern const Script commit_against_claim;
extern const Script order_across_lanes;
extern const Script lane_changes_hands;
extern const Script pin_against_reuse;
extern const Script requeue_against_plan;
extern const Script requeue_keeps_its_place;
extern const Script last_place;
extern const Script last_consumer;

// sleeps.cpp
extern const Script commit_against_sleep;
extern const Script unfenced_commit_against_sleep;
extern const Script commit_against_standing_marks;
extern const Script commit_against_round_robin;
extern const Script requeue_against_sleep;
extern const Script ring_against_doze;

}  // namespace warren::model
