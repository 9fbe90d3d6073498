#include "device/selection.hpp"

#include <gmock/gmock.h>

#include "device/sockets.hpp"

namespace wattlap {
namespace {

using Numbers = std::vector<int>;
using testing::HasSubstr;

/// Four cards, which the runtime counts in the order 2, 0, 3, 1.
Inventory node() {
  Inventory inventory{.listed = true};
  for (const int order : {11, 13, 10, 12}) {
    const int number = static_cast<int>(inventory.cards.size());
    inventory.cards.push_back(
        {.partitions = {{number, PciAddress{0, 0xA0U + static_cast<unsigned>(number), 0, 0},
                         fmt::format("aaff74a1-0000-1000-80bb-00000000000{}", number),
                         fmt::format("GPU-aabb{}00000000000", number), order}}});
  }
  return inventory;
}

Numbers numbers_of(const Scope& scope) {
  Numbers numbers;
  for (const Card& card : scope.cards) numbers.push_back(card.number());
  return numbers;
}

Scope masked(const Environment& environment, const Inventory& inventory = node()) {
  return choose_cards(inventory, std::nullopt, environment).value();
}

Result<Scope> named(std::string_view list, const Inventory& inventory = node()) {
  return choose_cards(inventory, CardList::parse(list).value(), {{"HIP_VISIBLE_DEVICES", "0"}});
}

TEST(Masks, CountInTheRuntimesOrder) {
  EXPECT_EQ(numbers_of(masked({})), (Numbers{0, 1, 2, 3}));
  EXPECT_EQ(numbers_of(masked({{"HIP_VISIBLE_DEVICES", "0"}})), Numbers{2});
  EXPECT_EQ(numbers_of(masked({{"ROCR_VISIBLE_DEVICES", "3, 1"}})), (Numbers{0, 1}));
  EXPECT_EQ(numbers_of(masked({{"CUDA_VISIBLE_DEVICES", "2,"}})), Numbers{3});
}

TEST(Masks, Stack) {
  EXPECT_EQ(numbers_of(masked({{"ROCR_VISIBLE_DEVICES", "3,2"}, {"HIP_VISIBLE_DEVICES", "1"}})), Numbers{3});
  const Scope none = masked({{"ROCR_VISIBLE_DEVICES", "1"}, {"HIP_VISIBLE_DEVICES", "1"}});
  EXPECT_EQ(numbers_of(none), Numbers{});
  EXPECT_EQ(none.notices.at(0).code, Warn::no_card_in_scope);
}

TEST(Masks, CudaCountsOnlyWhenHipIsUnsetOrEmpty) {
  EXPECT_EQ(numbers_of(masked({{"HIP_VISIBLE_DEVICES", "0"}, {"CUDA_VISIBLE_DEVICES", "1"}})), Numbers{2});
  EXPECT_EQ(numbers_of(masked({{"HIP_VISIBLE_DEVICES", ""}, {"CUDA_VISIBLE_DEVICES", "1"}})), Numbers{0});
}

TEST(Masks, AnEmptyOrNegativeMaskHidesEveryCard) {
  EXPECT_EQ(numbers_of(masked({{"ROCR_VISIBLE_DEVICES", ""}})), Numbers{});
  EXPECT_EQ(numbers_of(masked({{"CUDA_VISIBLE_DEVICES", ""}})), Numbers{});
  EXPECT_EQ(numbers_of(masked({{"HIP_VISIBLE_DEVICES", "-1"}})), Numbers{});
}

TEST(Masks, ABadOrRepeatedTokenEndsTheList) {
  for (const char* mask : {"0,9,1", "0,0,1", "0,x,1"}) {
    const Scope scope = masked({{"ROCR_VISIBLE_DEVICES", mask}});
    EXPECT_EQ(numbers_of(scope), Numbers{2}) << mask;
    EXPECT_EQ(scope.notices.at(0).code, Warn::mask_cut_short);
  }
}

TEST(Masks, TakeAUniquePrefixOfTheRuntimesUuid) {
  EXPECT_EQ(numbers_of(masked({{"ROCR_VISIBLE_DEVICES", "GPU-AABB3,0"}})), (Numbers{2, 3}));
  EXPECT_EQ(numbers_of(masked({{"ROCR_VISIBLE_DEVICES", "GPU-aabb"}})), Numbers{});
}

TEST(Masks, AreNotGuessedAtWhenTheOrderIsUnknown) {
  Inventory unordered = node();
  for (Card& card : unordered.cards) card.partitions[0].runtime_order.reset();
  const Scope scope = masked({{"HIP_VISIBLE_DEVICES", "1"}}, unordered);
  EXPECT_EQ(numbers_of(scope), (Numbers{0, 1, 2, 3}));
  EXPECT_EQ(scope.serving_at_most, 1U);
  EXPECT_EQ(scope.notices.at(0).code, Warn::mask_unmapped);

  EXPECT_TRUE(masked({{"HIP_VISIBLE_DEVICES", "0,1,2,3"}}, unordered).notices.empty());
  EXPECT_EQ(numbers_of(masked({{"ROCR_VISIBLE_DEVICES", "GPU-aabb1"}}, unordered)), Numbers{1});
}

TEST(NamedCards, BeatTheMasksAndTakeEveryKindOfName) {
  EXPECT_EQ(numbers_of(*named("0,2-3")), (Numbers{0, 2, 3}));
  EXPECT_EQ(numbers_of(*named("0000:A1:00.0, a3:00.0")), (Numbers{1, 3}));
  EXPECT_EQ(numbers_of(*named("AAFF74A1-0000-1000-80bb-000000000002,GPU-aabb000000000000")), (Numbers{0, 2}));
  EXPECT_TRUE(named("1")->named);
  EXPECT_EQ(numbers_of(*named("all")), (Numbers{0, 1, 2, 3}));
  EXPECT_FALSE(named("all")->named);
}

TEST(NamedCards, MustExist) {
  EXPECT_THAT(named("4").error().message, HasSubstr("no card 4; this node has cards 0-3"));
  EXPECT_THAT(named("ff:00.0").error().message, HasSubstr("no card 0000:ff:00.0"));
  for (const char* list : {"", "0,,1", "3-1", "-1", "1-2-3", "0-99999999", "first", "all,0"}) {
    EXPECT_FALSE(CardList::parse(list)) << list;
  }
}

TEST(NamedCards, APartitionStandsForItsCard) {
  Inventory partitioned = node();
  partitioned.cards[3].partitions.push_back({.number = 4});
  const Scope scope = *named("4", partitioned);
  EXPECT_EQ(numbers_of(scope), Numbers{3});
  EXPECT_EQ(scope.notices.at(0).code, Warn::shared_card);
}

TEST(NamedCards, NumbersAreTrustedWhenThereIsNoList) {
  EXPECT_EQ(numbers_of(*named("5,1", {})), (Numbers{1, 5}));
  EXPECT_EQ(named("a1:00.0", {})->notices.at(0).code, Warn::no_card_in_scope);
}

TEST(Sockets, WholeCardsInOneSlotStayApartWithoutUuids) {
  const auto whole = [](unsigned function) {
    return IdentityEntry{.partition = {static_cast<int>(function), PciAddress{0, 5, 0, function}},
                         .partition_id = 0};
  };
  EXPECT_EQ(group_into_cards({whole(0), whole(1)}, {}).size(), 2U);
}

}  // namespace
}  // namespace wattlap
