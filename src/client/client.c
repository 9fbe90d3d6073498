/* In plain C with no other code of ours, so that linking it adds nothing to a benchmark. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for struct ucred */
#endif
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "wattlap/wattlap.h"

enum { kLongestName = 200, kAnswerMs = 5000 };
static const uint64_t most_work = UINT64_C(1000000000000000000);

static bool is_phase(const char* text) {
  static const char* const phases[] = {"boot", "warmup", "measured", "finished", "eval"};
  for (size_t index = 0; text && index < sizeof phases / sizeof *phases; ++index) {
    if (strcmp(text, phases[index]) == 0) return true;
  }
  return false;
}

static void put_string(FILE* message, const char* text) {
  fputc('"', message);
  for (const unsigned char* c = (const unsigned char*)text; *c != 0; ++c) {
    const bool escaped = *c < ' ' || *c == '"' || *c == '\\';
    fprintf(message, escaped ? "\\u%04x" : "%c", *c);
  }
  fputc('"', message);
}

static void put_rank(FILE* message) {
  static const char* const names[] = {
      "LOCAL_RANK",      "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
      "MPI_LOCALRANKID", "PALS_LOCAL_RANKID",          "SLURM_LOCALID"};
  for (size_t index = 0; index < sizeof names / sizeof *names; ++index) {
    const char* value = getenv(names[index]);
    if (!value || *value == 0 || value[strspn(value, "0123456789")] != 0) continue;
    fprintf(message, ",\"rank\":{\"variable\":\"%s\",\"number\":%ld}", names[index], strtol(value, NULL, 10));
    return;
  }
}

/* Sums the counts of one kind, since a JSON object holds each key once. */
static void put_work(FILE* message, const struct wattlap_work* work, size_t work_count) {
  fputs(",\"work\":{", message);
  for (size_t index = 0; index < work_count; ++index) {
    uint64_t sum = 0;
    bool is_first = true;
    for (size_t other = 0; other < work_count; ++other) {
      if (strcmp(work[other].kind, work[index].kind) != 0) continue;
      sum += work[other].count;
      is_first = is_first && other >= index;
    }
    if (!is_first) continue;
    if (index > 0) fputc(',', message);
    put_string(message, work[index].kind);
    fprintf(message, ":%" PRIu64, sum);
  }
  fputc('}', message);
}

static int64_t now_ms(void) {
  struct timespec now = {0, 0};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* By a deadline, since a profiler's timer signal would restart a plain timeout for ever. */
static bool await_ok(int connection) {
  char reply[512];
  size_t length = 0;
  int64_t deadline_ms = now_ms() + kAnswerMs;
  while (length < sizeof reply - 1) {
    struct pollfd readable = {connection, POLLIN, 0};
    const int64_t left_ms = deadline_ms - now_ms();
    const int ready = poll(&readable, 1, left_ms > 0 ? (int)left_ms : 0);
    if (ready < 0 && errno == EINTR) continue;
    const ssize_t count = ready > 0 ? read(connection, reply + length, sizeof reply - 1 - length) : -1;
    if (count <= 0) return false;
    length += (size_t)count;
    reply[length] = 0;
    if (strncmp(reply, "ok\n", 3) == 0 || strstr(reply, "\nok\n")) return true;
    const long seconds = strncmp(reply, "wait ", 5) == 0 ? strtol(reply + 5, NULL, 10) : 0;
    deadline_ms = now_ms() + kAnswerMs + 1000 * (int64_t)(seconds < 1000000 ? seconds : 1000000);
  }
  return false;
}

static bool is_ours(int connection) {
  struct ucred peer = {0, 0, 0};
  socklen_t size = sizeof peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/* A round whose socket was deleted still listens on its path as an abstract name, which anyone could take. */
static bool reach(int connection, const char* path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length = strlen(path);
  if (length + 1 >= sizeof address.sun_path) return false;
  memcpy(address.sun_path, path, length + 1);
  if (connect(connection, (const struct sockaddr*)&address, sizeof address) == 0) return true;
  address.sun_path[0] = 0;
  memcpy(address.sun_path + 1, path, length + 1);
  return errno == ENOENT && connect(connection, (const struct sockaddr*)&address, sizeof address) == 0 &&
         is_ours(connection);
}

static bool deliver(const char* path, const char* line, size_t length) {
  const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return false;
  const struct timeval limit = {kAnswerMs / 1000, 0};
  const bool delivered =
      setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 && reach(connection, path) &&
      send(connection, line, length, MSG_NOSIGNAL) == (ssize_t)length && await_ok(connection);
  close(connection);
  return delivered;
}

int wattlap_mark_with(const char* phase, const char* window_name, const struct wattlap_work* work,
                      size_t work_count, unsigned flags) {
  if (!is_phase(phase) || (window_name && strlen(window_name) > kLongestName) || (!work && work_count > 0))
    return WATTLAP_BAD_ARGUMENT;
  for (size_t index = 0; index < work_count; ++index) {
    if (!work[index].kind || *work[index].kind == 0 || strlen(work[index].kind) > kLongestName)
      return WATTLAP_BAD_ARGUMENT;
    if (work[index].count > most_work) return WATTLAP_BAD_ARGUMENT;
  }
  const char* path = getenv("WATTLAP_SOCKET");
  if (!path || *path == 0) return WATTLAP_OK;

  const int callers_errno = errno;
  char* line = NULL;
  size_t length = 0;
  FILE* message = open_memstream(&line, &length);
  if (!message) return WATTLAP_NOT_DELIVERED;
  fprintf(message, "{\"phase\":\"%s\",\"wait\":%s", phase, (flags & WATTLAP_NO_WAIT) != 0 ? "false" : "true");
  if (window_name) {
    fputs(",\"name\":", message);
    put_string(message, window_name);
  }
  put_work(message, work, work_count);
  put_rank(message);
  fputs("}\n", message);
  const bool delivered = fclose(message) == 0 && deliver(path, line, length);
  free(line);
  errno = callers_errno;
  return delivered ? WATTLAP_OK : WATTLAP_NOT_DELIVERED;
}

int wattlap_mark(const char* phase) {
  return wattlap_mark_with(phase, NULL, NULL, 0, 0);
}
