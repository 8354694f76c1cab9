#include "shm/ranking.hpp"

#include "shm/survey.hpp"

namespace warren::shm {

int Ranking::level_of(Record& record, const ChunkView& block) const {
  const Shape shape = queue_.shape_of(record, block.data + block.bytes);
  return std::min(record.priority(record.load_state(), shape), max_priority_);
}

void Ranking::add(const Cursor& cursor) {
  Covered& covered = covered_[cursor.lane()];
  if (covered.word != cursor.word()) {
    covered = {cursor.word(), {}};
  }
  const int level = level_of(cursor.record(), cursor.view());
  if (!covered.levels[level]) {
    runs_.insert({level, full_turn(queue_, cursor.record().load_shape()), cursor.word(),
                  &cursor.record(), Phase::fresh, cursor.view()});
    covered.levels.set(level);
  }
}

void Ranking::add(const Returns::Entry& entry) {
  runs_.insert({std::min(entry.priority, max_priority_), full_turn(queue_, entry.shape), entry.word,
                entry.record, Phase::returned, entry.block});
}

void Ranking::advance(bool is_pinned) {
  auto node = runs_.extract(runs_.begin());
  Run& run = node.value();
  if (run.phase != Phase::fresh) {
    return;
  }
  bool found = false;
  if (is_pinned) {
    Record* next = queue_.next(run.record, run.block.data + run.block.bytes);
    run.record = queue_.for_each_record(
        run.block, next->bytes() - run.block.data, [&](Record& record, State state) {
          found = state.phase() == Phase::fresh && level_of(record, run.block) == run.level;
          return !found;
        });
  }
  if (found) {
    run.turn = full_turn(queue_, run.record->load_shape());
    runs_.insert(std::move(node));
  } else if (Covered& covered = covered_[run.word.lane()]; covered.word == run.word) {
    covered.levels.reset(run.level);
  }
}

}  // namespace warren::shm
