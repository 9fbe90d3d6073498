/* Marks from code, as `wattlap mark` makes them; and the CPU power that the daemon publishes.
 * Link with -lwattlap.
 *
 * Outside a round a mark does nothing and returns WATTLAP_OK. Calls are safe from any thread,
 * raise no signal, and print nothing. */
#ifndef WATTLAP_WATTLAP_H
#define WATTLAP_WATTLAP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum wattlap_status {
  WATTLAP_OK = 0,
  WATTLAP_BAD_ARGUMENT = 1,  /* An unknown phase, a name missing or over 200 bytes, a count over 1e18. */
  WATTLAP_NOT_DELIVERED = 2, /* The round is gone, or refused the mark. No reason to stop a benchmark. */
  WATTLAP_UNAVAILABLE = 3,   /* No daemon publishes that figure now. */
  WATTLAP_NOT_PERMITTED = 4  /* This user may not read it. */
};

enum wattlap_flags { WATTLAP_NO_WAIT = 1 /* Return before the counters are read. */ };

/* A count to add to the round's, such as {"output_tokens", 4096}. */
struct wattlap_work {
  const char* kind;
  uint64_t count;
};

/* Enters "boot", "warmup", "measured", "finished" or "eval". */
int wattlap_mark(const char* phase);

/* The same, in full. `window_name` and `work` may be NULL. */
int wattlap_mark_with(const char* phase, const char* window_name, const struct wattlap_work* work,
                      size_t work_count, unsigned flags);

/* The estimated power of one CPU as the kernel numbers it, and of all that is not a core. They are read from
 * the folder in WATTLAP_SMI_DIR, else /run/wattlap/smi. `watts` is set only with WATTLAP_OK. */
int wattlap_core_power(unsigned cpu, double* watts);
int wattlap_uncore_power(double* watts);

#ifdef __cplusplus
}
#endif

#endif
