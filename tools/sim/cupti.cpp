// A simulated CUPTI, and the part of a CUDA driver that loads an injected library and feeds it records.
// A program calls the wattlap_sim_cuda_* functions in place of launching work.
#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <deque>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

namespace {

enum Status { kOk = 0, kInvalid = 1, kNoMoreRecords = 12, kTaken = 39 };
enum Kind : std::uint32_t {
  kCopy = 1,
  kMemset = 2,
  kSerialKernel = 3,
  kDevice = 8,
  kKernel = 10,
  kPeerCopy = 22
};

std::size_t size_of(std::uint32_t kind) {
  switch (kind) {
    case kKernel:
      return 216;
    case kDevice:
      return 184;
    case kMemset:
      return 88;
    default:
      return 96;
  }
}

struct Buffer {
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  std::size_t used = 0;
};

struct Cupti {
  std::mutex mutex;
  std::condition_variable changed;
  bool subscribed = false;
  std::set<std::uint32_t> enabled;
  std::uint64_t (*clock)() = nullptr;
  void (*request)(std::uint8_t**, std::size_t*, std::size_t*) = nullptr;
  void (*complete)(void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) = nullptr;
  Buffer filling;
  std::deque<Buffer> full;  ///< The first stays until it has been handed over.
  std::size_t dropped = 0;
  std::uint64_t time_in_client_ns = 0;
};

/// Never destroyed, since exit handlers use it.
Cupti& cupti() {
  static auto* state = new Cupti;
  return *state;
}

std::uint64_t now_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(now.tv_nsec);
}

/// As in the real one, buffers come back on a thread of its own, which a child of fork() lacks.
void hand_over_buffers() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  Cupti& state = cupti();
  for (std::unique_lock lock(state.mutex);;) {
    state.changed.wait(lock, [&] { return !state.full.empty(); });
    const Buffer buffer = state.full.front();
    lock.unlock();
    const std::uint64_t began = now_on(CLOCK_THREAD_CPUTIME_ID);
    state.complete(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    lock.lock();
    state.time_in_client_ns += now_on(CLOCK_THREAD_CPUTIME_ID) - began;
    state.full.pop_front();
    state.changed.notify_all();
  }
}

void close_buffer(Cupti& state) {
  if (state.filling.bytes != nullptr) state.full.push_back(std::exchange(state.filling, {}));
  state.changed.notify_all();
}

/// Nothing if the kind is not wanted, or the record is dropped.
std::uint8_t* new_record(Cupti& state, std::uint32_t kind) {
  if (!state.enabled.contains(kind)) return nullptr;
  const std::size_t size = size_of(kind);
  if (state.filling.used + size > state.filling.size) {
    close_buffer(state);
    std::size_t most_records = 0;
    state.request(&state.filling.bytes, &state.filling.size, &most_records);
  }
  if (state.filling.bytes == nullptr) {
    ++state.dropped;
    return nullptr;
  }
  std::uint8_t* record = state.filling.bytes + std::exchange(state.filling.used, state.filling.used + size);
  std::memset(record, 0xEE, size);
  std::memcpy(record, &kind, sizeof kind);
  return record;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {

int cuptiSubscribe(void** subscriber, void (* /*callback*/)(), void* /*user*/) {
  const std::lock_guard lock(cupti().mutex);
  if (std::exchange(cupti().subscribed, true)) return kTaken;
  *subscriber = &cupti();
  return kOk;
}

int cuptiUnsubscribe(void* /*subscriber*/) {
  const std::lock_guard lock(cupti().mutex);
  cupti().subscribed = false;
  return kOk;
}

int cuptiActivityRegisterTimestampCallback(std::uint64_t (*clock)()) {
  const std::lock_guard lock(cupti().mutex);
  // Once a kind is enabled, it is too late.
  if (cupti().enabled.empty()) cupti().clock = clock;
  return kOk;
}

int cuptiActivityRegisterCallbacks(decltype(Cupti::request) request, decltype(Cupti::complete) complete) {
  const std::lock_guard lock(cupti().mutex);
  if (cupti().request == nullptr) std::thread(hand_over_buffers).detach();
  cupti().request = request;
  cupti().complete = complete;
  return kOk;
}

int cuptiActivityEnable(std::uint32_t kind) {
  // It would make the benchmark's kernels run one at a time, so no test may pass with it.
  if (kind == kSerialKernel) std::abort();
  const std::lock_guard lock(cupti().mutex);
  if (cupti().request == nullptr) return kInvalid;
  cupti().enabled.insert(kind);
  return kOk;
}

int cuptiActivityDisable(std::uint32_t kind) {
  const std::lock_guard lock(cupti().mutex);
  cupti().enabled.erase(kind);
  return kOk;
}

int cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid, std::uint8_t** record) {
  std::uint32_t kind = 0;
  if (*record != nullptr) std::memcpy(&kind, *record, sizeof kind);
  std::uint8_t* next = *record == nullptr ? buffer : *record + size_of(kind);
  if (next >= buffer + valid) return kNoMoreRecords;
  *record = next;
  return kOk;
}

int cuptiActivityGetNumDroppedRecords(void* /*context*/, std::uint32_t /*stream*/, std::size_t* dropped) {
  const std::lock_guard lock(cupti().mutex);
  *dropped = std::exchange(cupti().dropped, 0);
  return kOk;
}

int cuptiActivityFlushAll(std::uint32_t /*flag*/) {
  Cupti& state = cupti();
  std::unique_lock lock(state.mutex);
  close_buffer(state);
  state.changed.wait(lock, [&] { return state.full.empty(); });
  return kOk;
}
// NOLINTEND(readability-identifier-naming)

/// What cuInit() does about injection.
void wattlap_sim_cuda_init() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  void* start = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
  if (start != nullptr) reinterpret_cast<int (*)()>(start)();
}

void wattlap_sim_cuda_device(std::uint32_t device, const std::uint8_t* uuid) {
  const std::lock_guard lock(cupti().mutex);
  std::uint8_t* record = new_record(cupti(), kDevice);
  if (record == nullptr) return;
  std::memcpy(record + 112, &device, sizeof device);
  std::memcpy(record + 120, uuid, 16);
}

/// `count` records, `step_ns` apart. The times are on CLOCK_MONOTONIC; both 0 make an untimed record.
void wattlap_sim_cuda_work(std::uint32_t kind, std::uint32_t device, std::uint64_t start_ns,
                           std::uint64_t end_ns, std::uint64_t count, std::uint64_t step_ns) {
  Cupti& state = cupti();
  std::unique_lock lock(state.mutex);
  // Without a clock from its client, CUPTI gives the time of day.
  const std::uint64_t offset_ns =
      state.clock != nullptr || end_ns == 0 ? 0 : now_on(CLOCK_REALTIME) - now_on(CLOCK_MONOTONIC);
  for (std::uint64_t index = 0; index < count; ++index) {
    state.changed.wait(lock, [&] { return state.full.size() < 8; });
    std::uint8_t* record = new_record(state, kind);
    if (record == nullptr) continue;
    const std::array times{start_ns + offset_ns + index * step_ns, end_ns + offset_ns + index * step_ns};
    std::memcpy(record + 16, times.data(), sizeof times);
    std::memcpy(record + (kind == kKernel ? 40 : 32), &device, sizeof device);
  }
}

void wattlap_sim_cuda_drop(std::size_t count) {
  const std::lock_guard lock(cupti().mutex);
  cupti().dropped += count;
}

/// The CPU time that the client has spent on the buffers handed to it.
std::uint64_t wattlap_sim_cuda_client_ns() {
  const std::lock_guard lock(cupti().mutex);
  return cupti().time_in_client_ns;
}
}
