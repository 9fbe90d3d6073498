#pragma once

#include "cpu/fit.hpp"
#include "cpu/profile.hpp"
#include "render/document.hpp"
#include "render/time_frame.hpp"

namespace wattlap {

Document fit_document(const Fit& fit);

/// What a round's summary says of it.
std::vector<std::string> cpu_lines(const CpuReport& cpu);

/// Each process's power over time, and the breakdown.
std::vector<std::string> cpu_pictures(const CpuProfile& profile, const TimeFrame& frame);

}  // namespace wattlap
