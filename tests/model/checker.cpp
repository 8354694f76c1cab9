#include "model/checker.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <ranges>

#include "model/relacy.hpp"
#include "model/trace.hpp"

namespace warren::model {

namespace {

using Kind = Ordering::Kind;
using Order = std::memory_order;

/// Over ten times what the longest passing execution takes.
constexpr std::size_t max_steps = 200'000;

/// Relacy's record of one word.
struct Cell {
  Word word;
  std::uint64_t initial;
  rl::atomic_data* atomic;
  /// Null outside the payloads.
  rl::var_data* plain;
  std::array<std::uint64_t, rl::atomic_history_size> history{};
  /// Whether a swap may still be put in front of that value, which a mere store wrote.
  std::array<bool, rl::atomic_history_size> has_gap_before{};
  unsigned latest = 0;
  bool written = false;
};

struct Exploration {
  const std::function<std::unique_ptr<Scenario>()>& make;
  const std::optional<Ordering>& weakened;
  Verdict& verdict;
  /// By the address of a function's signature.
  boost::unordered_flat_map<std::pair<const char*, Kind>, bool> kept{};

  // Of the current execution.
  std::deque<Cell> cells{};
  boost::unordered_flat_map<const void*, Cell*> cell_at{};
  Trace trace{};
  /// The mean number of steps between preemptions.
  unsigned burst = 1;
};

Exploration* current = nullptr;
std::span<const std::byte> payloads;
/// What light and heavy fences have released.
std::array<std::uint64_t, 2> fenced;

rl::thread_info_base& thread() { return *rl::ctx().threadx_; }

// Byte by byte, since memcpy leads back here.
std::uint64_t peek(Word word) {
  std::uint64_t value = 0;
  for (std::size_t index = word.bytes; index-- > 0;) {
    value = value << 8 | static_cast<const volatile std::uint8_t*>(word.address)[index];
  }
  return value;
}

void poke(Word word, std::uint64_t value) {
  for (std::size_t index = 0; index < word.bytes; ++index) {
    static_cast<volatile std::uint8_t*>(word.address)[index] = value >> 8 * index;
  }
}

bool is_payload(const void* address) {
  return address >= payloads.data() && address < payloads.data() + payloads.size();
}

Cell& cell_of(Word word) {
  Cell*& cell = current->cell_at[word.address];
  if (cell == nullptr) {
    cell = &current->cells.emplace_back(
        Cell{word, peek(word), rl::ctx().atomic_ctor(word.address),
             is_payload(word.address) ? rl::ctx().var_ctor() : nullptr});
    const unsigned first = cell->latest = thread().atomic_init(cell->atomic);
    cell->history[first] = cell->initial;
    // Relacy leaves this unset, and a low number would say that a thread has read the value.
    auto& record = static_cast<rl::atomic_data_impl<thread_count>*>(cell->atomic)->history_[first];
    std::ranges::fill(record.first_seen_order_, ~rl::timestamp_t{0});
  }
  return *cell;
}

/// Puts the memory back as it was before the execution.
void undo() {
  for (const Cell& cell : current->cells) {
    if (cell.written) {
      poke(cell.word, cell.initial);
    }
  }
  current->cells.clear();
  current->cell_at.clear();
}

void note(const char* action, const void* address, std::uint64_t value, Site site) {
  current->trace.add({thread().index_, action, address, value, site});
  expect(current->trace.size() < max_steps, "livelock");
}

/// Notes an access that only a plain write can race with.
void touch(const Cell& cell, const char* action, std::uint64_t value, Site site) {
  note(action, cell.word.address, value, site);
  if (cell.plain != nullptr) {
    // It shares the atomic operation's time, so that a release covers itself.
    --thread().own_acq_rel_order_;
    expect(cell.plain->load(thread()), "data race");
  }
}

void write(Cell& cell, unsigned index, std::uint64_t value) {
  poke(cell.word, value);
  cell.history[index] = peek(cell.word);
  cell.has_gap_before[index] = false;
  cell.latest = index;
  cell.written = true;
}

/// The name before the first parameter list, which for a lambda is that of the function round it.
std::string_view function_of(Site site) {
  const std::string_view signature = site.function_name();
  std::size_t end = signature.find('(');
  while (signature.substr(end).starts_with("(anonymous")) {
    end = signature.find('(', end + 1);
  }
  const std::size_t start = signature.find_last_of(": ", end) + 1;
  return signature.substr(start, end - start);
}

/// system.cpp stands for a part of the product.
bool is_product(Site site) {
  return file_of(site) == "system.cpp" ||
         std::string_view(site.file_name()).find("tests/model/") == std::string_view::npos;
}

bool keeps(Kind kind, Site site) {
  const auto [entry, is_new] = current->kept.try_emplace({site.function_name(), kind}, true);
  if (is_new && is_product(site)) {
    const Ordering ordering{file_of(site), function_of(site), kind};
    current->verdict.orderings.insert(ordering);
    entry->second = ordering != current->weakened;
  }
  return entry->second;
}

bool acquires(Order order, Site site) {
  return (order == Order::acquire || order == Order::acq_rel) && keeps(Kind::acquire, site);
}

bool releases(Order order, Site site) {
  return (order == Order::release || order == Order::acq_rel) && keeps(Kind::release, site);
}

/// Picks one of the values that this thread may see.
unsigned read(const Cell& cell, Order order, Site site) {
  return acquires(order, site) ? thread().atomic_load_acquire(cell.atomic)
                               : thread().atomic_load_relaxed(cell.atomic);
}

template <class Work>
void without_throwing(const Work& work) {
  try {
    work();
    return;
  } catch (const std::exception& error) {
    current->verdict.failure = error.what();
  }
  expect(false, "");  // This never returns, so it stays outside the handler.
}

class Execution : public rl::test_suite<Execution, thread_count> {
 public:
  void before() {
    UntrackedHeap::in(rl::ctx());
    current->trace.clear();
    // Short bursts find races between neighbouring steps, and long ones races between whole calls.
    current->burst = 2U << choose(7);
    without_throwing([&] { scenario_ = current->make(); });
  }
  void thread(unsigned index) {
    without_throwing([&] { scenario_->run(static_cast<int>(index)); });
  }
  void after() {
    without_throwing([&] { scenario_->conclude(); });
    scenario_.reset();
    for (const Cell& cell : current->cells) {
      rl::ctx().atomic_dtor(cell.atomic);
      if (cell.plain != nullptr) {
        rl::ctx().var_dtor(cell.plain);
      }
    }
    undo();
  }

 private:
  std::unique_ptr<Scenario> scenario_;
};

}  // namespace

std::string Ordering::name() const {
  constexpr std::array kinds{"acquire", "release", "fence"};
  return text("{} {} {}", file, function, kinds[static_cast<std::size_t>(kind)]);
}

Verdict explore(const std::function<std::unique_ptr<Scenario>()>& make, std::uint64_t executions,
                const std::optional<Ordering>& weakened) {
  std::ostream nowhere(nullptr);
  rl::test_params params;
  params.iteration_count = executions;
  params.execution_depth_limit = max_steps;
  params.output_stream = params.progress_stream = &nowhere;

  Verdict verdict;
  Exploration exploration{make, weakened, verdict};
  current = &exploration;
  const rl::test_result_e result =
      rl::run_test<Execution, rl::random_scheduler<thread_count>>(params, nowhere, false);
  undo();
  current = nullptr;

  verdict.executions = params.stop_iteration;
  if (result != rl::test_result_success) {
    verdict.failure = verdict.failure.empty() ? rl::test_result_str(result) : verdict.failure;
    verdict.trace = weakened ? "" : exploration.trace.lines();
  }
  return verdict;
}

bool is_executing() noexcept { return current != nullptr; }

unsigned choose(unsigned limit) noexcept { return rl::rand(limit); }

void yield() noexcept { rl::ctx().yield(1, {}); }

void expect(bool condition, const char* failure) noexcept {
  if (!condition) {
    current->verdict.failure += failure;
    rl::ctx().fail_test(failure, rl::test_result_user_assert_failed, {});
  }
}

void preempt() noexcept {
  if (is_executing() && choose(current->burst) == 0) {
    // Now and then a thread is stopped for long enough that the others get far ahead.
    for (unsigned turns = choose(8) == 0 ? 1 + choose(32) : 1; turns > 0; --turns) {
      rl::ctx().sched();
    }
  }
}

std::uint64_t load(Word word, Order order, Site site) noexcept {
  if (!is_executing()) {
    return peek(word);
  }
  Cell& cell = cell_of(word);
  // Most steps are scans of words that nobody writes, and would take most of the preemptions.
  if (cell.written || choose(4) == 0) {
    preempt();
  }
  const std::uint64_t value = cell.history[read(cell, order, site)];
  if (cell.written) {
    touch(cell, value == peek(word) ? "loads" : "loads stale", value, site);
  } else if (cell.plain != nullptr) {
    cell.plain->load(thread());
  }
  return value;
}

std::uint64_t load_latest(Word word, Order order, Site site) noexcept {
  if (is_executing()) {
    const Cell& cell = cell_of(word);
    acquires(order, site) ? thread().atomic_load_acquire_rmw(cell.atomic)
                          : thread().atomic_load_relaxed_rmw(cell.atomic);
    touch(cell, "fails to swap", peek(word), site);
  }
  return peek(word);
}

void store(Word word, std::uint64_t value, Order order, Site site) noexcept {
  if (!is_executing()) {
    poke(word, value);
    return;
  }
  Cell& cell = cell_of(word);
  write(cell,
        releases(order, site) ? thread().atomic_store_release(cell.atomic)
                              : thread().atomic_store_relaxed(cell.atomic),
        value);
  cell.has_gap_before[cell.latest] = true;
  touch(cell, "stores", value, site);
}

bool overtakes(Word word, std::uint64_t expected, Order order, Site site) noexcept {
  if (!is_executing()) {
    return false;
  }
  Cell& cell = cell_of(word);
  const auto gap_after = [&](unsigned index) -> bool& {
    return cell.has_gap_before[(index + 1) % rl::atomic_history_size];
  };
  const auto fits = [&](unsigned index) {
    return index != cell.latest && cell.history[index] == expected && gap_after(index);
  };
  if (std::ranges::none_of(std::views::iota(0U, unsigned{rl::atomic_history_size}), fits)) {
    return false;
  }
  const unsigned index = read(cell, order, site);
  if (!fits(index)) {
    return false;
  }
  gap_after(index) = false;
  // The swap's own value is not kept, so whoever comes after it must not read the one before.
  thread().atomic_load_relaxed_rmw(cell.atomic);
  touch(cell, "swaps stale", expected, site);
  return true;
}

void replace(Word word, std::uint64_t value, Order order, Site site) noexcept {
  if (!is_executing()) {
    poke(word, value);
    return;
  }
  using Thread = rl::thread_info_base;
  constexpr std::array by_order{&Thread::atomic_rmw_relaxed, &Thread::atomic_rmw_acquire,
                                &Thread::atomic_rmw_release, &Thread::atomic_rmw_acq_rel};
  const auto operation =
      by_order[(acquires(order, site) ? 1 : 0) + (releases(order, site) ? 2 : 0)];
  Cell& cell = cell_of(word);
  bool unseen = false;
  write(cell, (thread().*operation)(cell.atomic, unseen), value);
  touch(cell, "swaps in", value, site);
}

void fence(Fence kind, Site site) noexcept {
  if (!is_executing() || !keeps(Kind::fence, site)) {
    return;
  }
  preempt();
  note("fences", nullptr, 0, site);
  if (kind != Fence::light) {
    const rl::preemption_disabler atomically(rl::ctx());
    rl::ctx().atomic_thread_fence_seq_cst();
  }
  if (kind != Fence::full) {
    // Of a light and a heavy fence, the later acquires what came before the earlier.
    const std::size_t own = kind == Fence::light ? 0 : 1;
    replace({&fenced[own], 8}, 0, Order::release, Site::current());
    load_latest({&fenced[1 - own], 8}, Order::acquire, Site::current());
  }
}

void wait(Word word, std::uint32_t expected) noexcept {
  preempt();
  if (static_cast<std::uint32_t>(peek(word)) == expected) {
    note("sleeps", word.address, expected, Site::current());
    thread().atomic_wait(cell_of(word).atomic, false, false, {});
  }
}

bool wake_one(Word word) noexcept {
  preempt();
  const rl::thread_id_t woken = thread().atomic_wake(cell_of(word).atomic, 1, {});
  note("wakes", word.address, woken, Site::current());
  return woken != 0;
}

void watch_payloads(std::span<const std::byte> bytes) noexcept { payloads = bytes; }

void plain_read(std::span<const std::byte> bytes, Site site) noexcept {
  preempt();
  note("reads", bytes.data(), bytes.size(), site);
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    expect(is_payload(&bytes[at]), "a message lies outside the watched memory");
    expect(cell_of({const_cast<std::byte*>(&bytes[at]), 8}).plain->load(thread()), "data race");
  }
}

void plain_write(std::byte* to, std::span<const std::byte> from) noexcept {
  if (!is_executing() || !is_payload(to)) {
    return;
  }
  note("writes", to, from.size(), Site::current());
  for (std::size_t at = 0; at < from.size(); at += 8) {
    Cell& cell = cell_of({to + at, 8});
    expect(cell.plain->store(thread()), "data race");
    // These bytes may be read as a header once the block is reused.
    write(cell, thread().atomic_store_relaxed(cell.atomic),
          peek({const_cast<std::byte*>(&from[at]), 8}));
  }
}

}  // namespace warren::model
