#include "round/lineage.hpp"

#include "base/process.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostKnown = 4096;
constexpr int kMostGenerations = 256;

/// A server's workers have one parent, but so have all the jobs that one shell or one service manager starts.
bool starts_jobs(const ProcessInfo& parent, const ProcessInfo& child) {
  return parent.pid == 1 || parent.session != child.session ||
         process_name(parent.pid).value_or("").ends_with("sh");
}

}  // namespace

void Lineage::add_root(pid_t root, const std::set<pid_t>& others) {
  roots_.insert(root);
  others_.insert(others.begin(), others.end());
}

Descent Lineage::of(pid_t pid) {
  if (const auto known = known_.find(pid); known != known_.end()) return known->second;
  Descent descent;
  auto process = inspect_process(pid);
  // Another user's process may be hidden from us, and is then surely not the command's.
  if (!process && is_running(pid)) descent.job = pid;
  for (int climbed = 0; process && climbed < kMostGenerations; ++climbed) {
    descent.is_commands = roots_.contains(process->pid);
    const auto parent = descent.is_commands || others_.contains(process->pid)
                            ? std::nullopt
                            : inspect_process(process->parent);
    if (!descent.job && (!parent || starts_jobs(*parent, *process))) descent.job = process->pid;
    process = parent;
  }
  if (known_.size() == kMostKnown) known_.clear();
  return known_[pid] = descent;
}

}  // namespace wattlap
