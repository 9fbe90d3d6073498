/* Reads the files in which the daemon publishes CPU power. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "wattlap/wattlap.h"

static int open_published(const char* name) {
  const char* folder = getenv("WATTLAP_SMI_DIR");
  char path[PATH_MAX];
  const int length =
      snprintf(path, sizeof path, "%s/%s", folder && *folder != 0 ? folder : "/run/wattlap/smi", name);
  errno = ENAMETOOLONG;
  return length > 0 && (size_t)length < sizeof path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/* A daemon that was killed outright leaves its last figures, but not its lock. One that hangs lets them age.
 */
static bool is_abandoned(int figure) {
  enum { kOldestFigureSec = 10 };
  const int sensor = open_published("system/sensor");
  if (sensor < 0) return false;
  struct flock lock = {.l_type = F_RDLCK};
  struct stat written;
  const bool abandoned = (fcntl(sensor, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK) ||
                         (fstat(figure, &written) == 0 && time(NULL) - written.st_mtime > kOldestFigureSec);
  close(sensor);
  return abandoned;
}

static bool parse_watts(const char* text, double* watts) {
  /* The caller's locale may have a decimal comma. */
  locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
  if (!plain) return false;
  char* end = NULL;
  const double value = strtod_l(text, &end, plain);
  freelocale(plain);
  if (end == text || (*end != '\n' && *end != 0) || !(value >= 0 && value < 1e9)) return false;
  *watts = value;
  return true;
}

static int read_watts(const char* name, double* watts) {
  if (!watts) return WATTLAP_BAD_ARGUMENT;
  const int callers_errno = errno;
  const int file = open_published(name);
  int status = file < 0 && errno == EACCES ? WATTLAP_NOT_PERMITTED : WATTLAP_UNAVAILABLE;
  if (file >= 0) {
    char text[64] = {0};
    if (read(file, text, sizeof text - 1) > 0 && !is_abandoned(file) && parse_watts(text, watts))
      status = WATTLAP_OK;
    close(file);
  }
  errno = callers_errno;
  return status;
}

int wattlap_core_power(unsigned cpu, double* watts) {
  char name[64];
  snprintf(name, sizeof name, "cpu/cpu%u/power/core", cpu);
  return read_watts(name, watts);
}

int wattlap_uncore_power(double* watts) {
  return read_watts("system/power/uncore", watts);
}
