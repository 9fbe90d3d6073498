// The library that the CUDA driver loads into a traced process. It prints nothing, needs only libc, and
// lets the process go on whatever fails.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "activity/inject/cupti_loader.h"
#include "activity/inject/record_writer.h"

enum {
  kBufferBytes = 1 << 20,
  kNanosPerSecond = 1000000000,
  kFlushEveryNs = 250000000,
  kFlushPatienceSec = 5
};

static struct CuptiApi cupti;
/// A child of fork() inherits this library's state, but not CUPTI's threads.
static pid_t traced_pid;
static uint64_t began_ns;
static atomic_int buffers_lent;

static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;
static bool exiting;

static uint64_t monotonic_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * kNanosPerSecond + (uint64_t)now.tv_nsec;
}

static uint32_t u32_at(const uint8_t* record, size_t offset) {
  uint32_t value = 0;
  memcpy(&value, record + offset, sizeof value);
  return value;
}

static uint64_t u64_at(const uint8_t* record, size_t offset) {
  uint64_t value = 0;
  memcpy(&value, record + offset, sizeof value);
  return value;
}

/// What one of CUPTI's buffers held.
struct Batch {
  struct RecordEntry* entries;
  size_t count;
  size_t room;
  uint64_t dropped;
  uint64_t untimed;
  uint64_t latest_ns;
};

static void add_work(struct Batch* batch, const uint8_t* record, enum RecordKind kind) {
  const uint64_t start = u64_at(record, kCuptiStartAt);
  const uint64_t end = u64_at(record, kCuptiEndAt);
  const uint64_t device =
      u32_at(record, kind == kRecordKernel ? kCuptiKernelDeviceAt : kCuptiTransferDeviceAt);
  // A time outside the process's life is from another clock, which a later profiler can put in our place.
  if (end == 0 || end < start || start + kNanosPerSecond < began_ns || end > batch->latest_ns) {
    ++batch->untimed;
  } else if (device >= kRecordDevices || batch->count == batch->room) {
    ++batch->dropped;
  } else {
    batch->entries[batch->count++] = (struct RecordEntry){
        start, (end - start) << kRecordLengthShift | device << kRecordDeviceShift | kind};
  }
}

static void add_record(struct Batch* batch, const uint8_t* record) {
  switch (u32_at(record, 0)) {
    case kCuptiConcurrentKernel:
      add_work(batch, record, kRecordKernel);
      break;
    case kCuptiCopy:
    case kCuptiPeerCopy:
      add_work(batch, record, kRecordCopy);
      break;
    case kCuptiMemset:
      add_work(batch, record, kRecordMemset);
      break;
    case kCuptiDevice:
      name_device(u32_at(record, kCuptiDeviceIdAt), record + kCuptiDeviceUuidAt);
      break;
    default:
      break;
  }
}

/// With no buffer CUPTI drops records, and counts them.
static void lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = malloc(kBufferBytes);
  *size = *buffer != NULL ? kBufferBytes : 0;
  *most_records = 0;
  if (*buffer != NULL) ++buffers_lent;
}

static void take_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid) {
  (void)size;
  if (getpid() != traced_pid) return;
  const int callers_errno = errno;
  // No record of work is shorter than the fields that are read from it.
  struct Batch batch = {.room = valid / kCuptiTransferDeviceAt + 1,
                        .latest_ns = monotonic_ns() + kNanosPerSecond};
  batch.entries = malloc(batch.room * sizeof *batch.entries);
  if (batch.entries == NULL) batch.room = 0;
  for (void* record = NULL; valid > 0 && cupti.next_record(buffer, valid, &record) == kCuptiSuccess;)
    add_record(&batch, record);
  size_t dropped = 0;
  if (cupti.count_dropped(context, stream, &dropped) == kCuptiSuccess) batch.dropped += dropped;
  append_entries(batch.entries, batch.count, batch.dropped, batch.untimed);
  free(batch.entries);
  if (buffer != NULL) --buffers_lent;
  free(buffer);
  errno = callers_errno;
}

/// _exit(), exec and fatal signals skip the last flush, so little is left for it.
static void* flush_from_time_to_time(void* unused) {
  for (bool going = true; going;) {
    nanosleep(&(struct timespec){.tv_nsec = kFlushEveryNs}, NULL);
    pthread_mutex_lock(&flush_lock);
    going = !exiting;
    if (going) cupti.flush_all(0);
    pthread_mutex_unlock(&flush_lock);
  }
  return unused;
}

/// The thread takes none of the process's signals.
static bool start_thread(pthread_t* thread, void* (*job)(void*)) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool started = pthread_create(thread, NULL, job, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}

static void* flush_for_the_last_time(void* unused) {
  pthread_mutex_lock(&flush_lock);
  exiting = true;
  const bool flushed = cupti.flush_all(kCuptiFlushForced) == kCuptiSuccess;
  pthread_mutex_unlock(&flush_lock);
  size_t dropped = 0;
  if (cupti.count_dropped(NULL, 0, &dropped) == kCuptiSuccess && dropped > 0)
    append_entries(NULL, 0, dropped, 0);
  const bool whole = flushed && buffers_lent == 0;
  close_record_file(kRecordFinished,
                    whole ? NULL : "CUPTI kept some records; another profiler may have taken over");
  return unused;
}

/// On another thread, since a flush or a disk that hangs must not keep the process from ending.
static void flush_at_exit(void) {
  pthread_t thread;
  if (getpid() != traced_pid || !start_thread(&thread, flush_for_the_last_time)) return;
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kFlushPatienceSec;
  pthread_timedjoin_np(thread, NULL, &deadline);
}

static void ignore_callback(void* user, int domain, uint32_t id, const void* data) {
  (void)user, (void)domain, (void)id, (void)data;
}

static const char* meaning_of(int status) {
  switch (status) {
    case kCuptiLimitReached:
    case kCuptiSecondSubscriber:
      return "another profiler holds CUPTI";
    case kCuptiVirtualGpu:
      return "CUPTI does not work on this virtual GPU";
    case kCuptiNoPrivileges:
      return "this user may not use CUPTI";
    case kCuptiConfidentialComputing:
      return "CUPTI does not work under confidential computing";
    case kCuptiMiningCard:
      return "CUPTI does not work on CMP cards";
    case kCuptiUnknown:
      return "CUPTI found no driver that it can work with";
    default:
      return "CUPTI refused to trace";
  }
}

/// Leaves CUPTI as it was if any step fails.
static int subscribe(void) {
  static const int kinds[] = {kCuptiDevice, kCuptiConcurrentKernel, kCuptiCopy, kCuptiPeerCopy, kCuptiMemset};
  void* subscriber = NULL;
  int status = cupti.subscribe(&subscriber, ignore_callback, NULL);
  if (status != kCuptiSuccess) return status;
  status = cupti.register_clock(monotonic_ns);
  if (status == kCuptiSuccess) status = cupti.register_buffers(lend_buffer, take_buffer);
  size_t tried = 0;
  while (status == kCuptiSuccess && tried < sizeof kinds / sizeof *kinds)
    status = cupti.enable(kinds[tried++]);
  if (status == kCuptiSuccess) return status;
  while (tried > 0) cupti.disable(kinds[--tried]);
  cupti.unsubscribe(subscriber);
  return status;
}

static void start_tracing(void) {
  const char* folder = getenv(WATTLAP_TRACE_DIR_VARIABLE);
  if (folder == NULL || !create_record_file(folder)) return;
  traced_pid = getpid();
  began_ns = monotonic_ns();
  char reason[200];
  if (!load_cupti(&cupti, reason, sizeof reason)) {
    close_record_file(kRecordDeclined, reason);
    return;
  }
  const int status = subscribe();
  if (status != kCuptiSuccess) {
    snprintf(reason, sizeof reason, "%s (error %d)", meaning_of(status), status);
    close_record_file(kRecordDeclined, reason);
    return;
  }
  atexit(flush_at_exit);
  pthread_t flusher;
  if (start_thread(&flusher, flush_from_time_to_time)) pthread_detach(flusher);
}

// NOLINTNEXTLINE(readability-identifier-naming): the driver calls this name.
__attribute__((visibility("default"))) int InitializeInjection(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_tracing);
  return 1;
}
