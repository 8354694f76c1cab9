#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>

#include "model/scenarios.hpp"

namespace warren::model {

namespace {

class Protocol : public testing::TestWithParam<const Script*> {};

TEST_P(Protocol, Holds) {
  const Verdict verdict = explore(*GetParam(), 6'000);
  EXPECT_EQ(verdict.failure, "") << verdict.trace << "in execution " << verdict.executions;
}

INSTANTIATE_TEST_SUITE_P(MemoryModel, Protocol, testing::ValuesIn(scripts),
                         [](const auto& test) { return test.param->name; });

/// An ordering that matters, and a scenario that shows why.
struct Need {
  Ordering ordering;
  const Script* script;
};

using enum Ordering::Kind;

// When a function moves or is renamed, warren-model-survey finds its new row.
constexpr auto needs = std::to_array<Need>({
    // Commit against claim.
    {{"lane.hpp", "commit", release}, &commit_against_claim},
    {{"record.hpp", "load_state", acquire}, &commit_against_claim},
    {{"lane.cpp", "borrow", acquire}, &lane_changes_hands},
    {{"lane.cpp", "leave", release}, &lane_changes_hands},
    {{"lane.cpp", "seal", release}, &lane_changes_hands},
    {{"lane.cpp", "open_block", release}, &growth_against_search},
    {{"cursor.cpp", "find_next", acquire}, &growth_against_search},
    {{"reader.cpp", "refresh", acquire}, &lane_changes_hands},

    // Pins and acks against reuse.
    {{"pin.hpp", "pin_block", fence}, &pin_against_reuse},
    {{"pin.hpp", "unpin", release}, &pin_against_reuse},
    {{"pin.cpp", "is_pinned", fence}, &pin_against_reuse},
    {{"pin.cpp", "is_pinned", acquire}, &pin_against_reuse},
    {{"pin.cpp", "take_slot", acquire}, &requeue_against_plan},
    {{"pin.cpp", "~SlotLease", release}, &pin_against_reuse},
    {{"block_pool.cpp", "vacate", release}, &commit_against_claim},
    {{"block_pool.cpp", "try_take", acquire}, &commit_against_claim},
    {{"requeue.hpp", "mark_done", release}, &settle_against_reuse},

    // The sole reader.
    {{"sole_reader.hpp", "announce", fence}, &sole_against_join},
    {{"sole_reader.hpp", "announce", release}, &announce_against_revoke},
    {{"system.cpp", "fence_all", fence}, &sole_against_join},
    {{"sole_reader.cpp", "join", acquire}, &leave_against_bid},
    {{"sole_reader.hpp", "resign", release}, &leave_against_bid},
    {{"sole_reader.cpp", "join", fence}, &bid_against_join},
    {{"sole_reader.cpp", "bid", fence}, &leave_against_bid},
    {{"sole_reader.cpp", "leave", release}, &leave_against_bid},
    {{"sole_reader.cpp", "is_alone", acquire}, &leave_against_bid},
    {{"sole_reader.cpp", "dismiss", release}, &reap_against_join},

    // Requeues.
    {{"requeue.cpp", "give_up", release}, &settle_against_reuse},
    {{"requeue.cpp", "index_return", release}, &requeue_against_sleep},
    {{"requeue.cpp", "notice", acquire}, &requeue_keeps_its_place},
    {{"requeue.cpp", "find_candidates", acquire}, &requeue_against_plan},

    // Work against sleep.
    {{"producer.cpp", "notify_slowly", fence}, &commit_against_sleep},
    {{"wait_set.cpp", "arm", fence}, &commit_against_sleep},
    {{"sleepers.cpp", "announce_sleep", release}, &commit_against_round_robin},
    {{"sleepers.cpp", "wake", acquire}, &commit_against_round_robin},
    {{"reader.cpp", "give_back", fence}, &requeue_against_sleep},
    {{"sleepers.cpp", "wake_all", fence}, &delete_against_sleep},
    {{"segment.hpp", "announce_change", release}, &delete_against_sleep},

    // A stream that skips its fence. system.cpp's fence_all is `membarrier`.
    {{"producer.hpp", "notify", fence}, &unfenced_commit_against_sleep},
    {{"system.cpp", "fence_all", fence}, &unfenced_commit_against_sleep},
    {{"producer.cpp", "set_unfenced", fence}, &unfenced_commit_against_sleep},
    {{"producer.cpp", "set_unfenced", release}, &unfenced_commit_against_sleep},
    {{"sleepers.hpp", "has_unfenced_lanes", acquire}, &unfenced_commit_against_sleep},

    // The doorbell.
    {{"board.cpp", "ring", release}, &ring_against_doze},
    {{"board.cpp", "ring", fence}, &ring_against_doze},
    {{"doorbell.hpp", "doze", fence}, &ring_against_doze},
    {{"doorbell.hpp", "take_rings", acquire}, &ring_against_doze},

    // The journal, expiry and dead letters.
    {{"survey.hpp", "advance", acquire}, &walk_against_reuse},
    {{"survey.cpp", "find_block", acquire}, &walk_against_reuse},
    {{"confirm.cpp", "request_sweep", fence}, &confirm_against_sweep},
    {{"confirm.cpp", "start_sweep", fence}, &confirm_against_sweep},
    {{"confirm.cpp", "end_sweep", release}, &confirm_against_sweep},
    {{"confirm.hpp", "has_ended", acquire}, &confirm_against_sweep},
    {{"expiry.hpp", "watch_expiry", fence}, &expiry_against_unwatch},
    {{"expiry.hpp", "unwatch_expiry", fence}, &expiry_against_unwatch},
    {{"dead_letter.cpp", "bury", release}, &burial_against_move},

    // Caps.
    {{"caps.cpp", "take_place", fence}, &last_place},
    {{"census.cpp", "count_reserved", acquire}, &last_place},
    {{"caps.cpp", "take_place", acquire}, &last_bytes},
    {{"caps.hpp", "add_weight", release}, &last_bytes},
    {{"census.cpp", "buried", acquire}, &overflow_against_move},
    {{"census.cpp", "claimed", acquire}, &overflow_against_move},
    {{"dead_letter.cpp", "finish_first", release}, &overflow_against_move},

    // Consumers that come and go.
    {{"precedence.cpp", "admit", fence}, &exclusive_against_join},
    {{"precedence.cpp", "reserve_for", fence}, &exclusive_against_join},
    {{"precedence.cpp", "admit", release}, &take_over_against_sleep},
    {{"precedence.cpp", "take_turn", acquire}, &take_over_against_sleep},
    {{"reader.cpp", "leave", fence}, &last_consumer},
});

class Weakening : public testing::TestWithParam<Need> {};

TEST_P(Weakening, IsCaught) {
  const auto& [ordering, script] = GetParam();
  ASSERT_TRUE(explore(*script, 300).orderings.contains(ordering))
      << script->name << " does not reach " << ordering.name();
  // Most take a few executions. The bound leaves the rarest a wide margin, since any change to the
  // product gives each seed another interleaving.
  EXPECT_NE(explore(*script, 1'000'000, ordering).failure, "")
      << script->name << " passes without " << ordering.name();
}

INSTANTIATE_TEST_SUITE_P(MemoryModel, Weakening, testing::ValuesIn(needs), [](const auto& test) {
  std::string name = test.param.ordering.name() + " in " + test.param.script->name;
  std::ranges::replace_if(name, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
});

}  // namespace

}  // namespace warren::model
