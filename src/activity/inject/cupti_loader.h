#pragma once

#include <stdbool.h>

#include "activity/inject/cupti_api.h"

/// Finds CUPTI, and prefers a copy that the process has loaded already. If it fails, `reason` says why.
bool load_cupti(struct CuptiApi* api, char* reason, size_t reason_size);
