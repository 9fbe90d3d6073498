#include "round/ownership.hpp"

#include <algorithm>
#include <set>

#include "round/assessment.hpp"

namespace wattlap {
namespace {

/// A runtime leaves a small context on cards that it does not use. That is no claim to them.
constexpr double kShareThatIsAClaim = 0.10;

struct Claims {
  double own = 0;
  double strangers = 0;
  double unknown = 0;
  std::set<pid_t> jobs;  ///< Of those with a claim. A process that cannot be seen is a job of its own.

  bool counts(double part) const {
    return part > 0 && part >= kShareThatIsAClaim * (own + strangers + unknown);
  }
  bool shares_a_job_with(const Claims& other) const {
    return std::any_of(jobs.begin(), jobs.end(), [&](pid_t job) { return other.jobs.contains(job); });
  }
};

Claims claims_of(const std::vector<CardUser>& holders) {
  Claims claims;
  const auto weight = [](const CardUser& holder) { return std::max(holder.vram_bytes, 1.0); };
  for (const CardUser& holder : holders) {
    double& others = holder.descent.job ? claims.strangers : claims.unknown;
    (holder.descent.is_commands ? claims.own : others) += weight(holder);
  }
  for (const CardUser& holder : holders) {
    if (claims.counts(weight(holder))) claims.jobs.insert(holder.descent.job.value_or(holder.pid));
  }
  return claims;
}

using CardClaims = std::vector<std::pair<CardAssessment*, Claims>>;

void keep_the_commands_cards(const CardClaims& cards, Assessment& assessment) {
  for (const auto& [card, claims] : cards) {
    if (claims.counts(claims.own)) {
      if (card->role == Role::serving && claims.counts(claims.strangers))
        assessment.shared.push_back(card->gpu);
    } else if (claims.counts(claims.strangers)) {
      card->role = Role::anothers;
    } else if (claims.unknown > 0 || card->role == Role::serving_by_vram_alone) {
      card->role = Role::unclaimed;
    }
  }
}

/// The command is a client, or cannot be followed. The cards that work are its server's.
void keep_the_working_jobs_cards(const CardClaims& cards, Assessment& assessment) {
  Claims working;
  for (const auto& [card, claims] : cards) {
    if (card->role != Role::serving) continue;
    if (claims.unknown == 0 && !claims.jobs.empty() && !working.jobs.empty() &&
        !claims.shares_a_job_with(working))
      assessment.several_jobs = true;
    working.jobs.insert(claims.jobs.begin(), claims.jobs.end());
    working.unknown += claims.jobs.empty() ? 1 : claims.unknown;
  }
  if (working.jobs.empty() && working.unknown == 0) return;
  for (const auto& [card, claims] : cards) {
    if (card->role != Role::serving_by_vram_alone || claims.counts(claims.own) ||
        claims.shares_a_job_with(working))
      continue;
    card->role = claims.counts(claims.strangers) && working.unknown == 0 ? Role::anothers : Role::unclaimed;
  }
}

}  // namespace

void settle_ownership(const CardUsers& holders, Assessment& assessment) {
  CardClaims cards;
  bool command_works_a_card = false;
  for (CardAssessment& card : assessment.cards) {
    if (!is_serving(card.role)) continue;
    const Claims claims = holders.contains(card.gpu) ? claims_of(holders.at(card.gpu)) : Claims{};
    command_works_a_card =
        command_works_a_card || (card.role == Role::serving && claims.own > claims.strangers);
    cards.emplace_back(&card, claims);
  }
  command_works_a_card ? keep_the_commands_cards(cards, assessment)
                       : keep_the_working_jobs_cards(cards, assessment);
}

}  // namespace wattlap
