#pragma once

#include <array>
#include <memory>

#include "model/checker.hpp"

namespace warren::model {

class Stage;

/// Makes one scenario anew for each execution.
struct Script {
  const char* name;
  std::unique_ptr<Scenario> (*make)(Stage&);
};

template <class Kind>
constexpr Script script(const char* name) {
  return {name, [](Stage& on) -> std::unique_ptr<Scenario> { return std::make_unique<Kind>(on); }};
}

/// Explores a script on a stage of its own.
Verdict explore(const Script& script, std::uint64_t executions,
                const std::optional<Ordering>& weakened = {});

// claims.cpp
extern const Script commit_against_claim;
extern const Script order_across_lanes;
extern const Script lane_changes_hands;
extern const Script pin_against_reuse;
extern const Script settle_against_reuse;
extern const Script growth_against_search;
extern const Script drop_against_claim;
extern const Script requeue_against_plan;
extern const Script requeue_keeps_its_place;
extern const Script last_place;
extern const Script last_consumer;

// claimants.cpp
extern const Script sole_against_join;
extern const Script sole_against_two_joins;
extern const Script announce_against_revoke;
extern const Script bid_against_join;
extern const Script leave_against_bid;
extern const Script sole_against_ranking;
extern const Script reap_against_join;

// options.cpp
extern const Script publish_against_ranking;
extern const Script exclusive_against_join;
extern const Script last_bytes;

// sleeps.cpp
extern const Script commit_against_sleep;
extern const Script unfenced_commit_against_sleep;
extern const Script commit_against_standing_marks;
extern const Script commit_against_round_robin;
extern const Script requeue_against_sleep;
extern const Script reap_against_sleep;
extern const Script take_over_against_sleep;
extern const Script delete_against_sleep;
extern const Script commit_against_observer;
extern const Script ring_against_doze;

// watchers.cpp
extern const Script walk_against_reuse;
extern const Script confirm_against_sweep;
extern const Script expiry_against_unwatch;
extern const Script burial_against_move;
extern const Script overflow_against_move;

inline constexpr std::array scripts{
    &commit_against_claim,
    &order_across_lanes,
    &lane_changes_hands,
    &pin_against_reuse,
    &settle_against_reuse,
    &growth_against_search,
    &drop_against_claim,
    &requeue_against_plan,
    &requeue_keeps_its_place,
    &last_place,
    &last_consumer,
    &sole_against_join,
    &sole_against_two_joins,
    &announce_against_revoke,
    &bid_against_join,
    &leave_against_bid,
    &sole_against_ranking,
    &reap_against_join,
    &publish_against_ranking,
    &exclusive_against_join,
    &last_bytes,
    &commit_against_sleep,
    &unfenced_commit_against_sleep,
    &commit_against_standing_marks,
    &commit_against_round_robin,
    &requeue_against_sleep,
    &reap_against_sleep,
    &take_over_against_sleep,
    &delete_against_sleep,
    &commit_against_observer,
    &ring_against_doze,
    &walk_against_reuse,
    &confirm_against_sweep,
    &expiry_against_unwatch,
    &burial_against_move,
    &overflow_against_move,
};

}  // namespace warren::model
