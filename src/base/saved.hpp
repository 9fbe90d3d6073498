#pragma once

/// Lists the members that make up an object's state, so that the daemon can save it and load it again.
///
/// The members' names are the keys in its files. One that a file lacks keeps its default, so adding a member
/// is safe, and so is adding an enumerator at the end. Renaming one, or changing its meaning, needs a new
/// format and a migration.
#define WATTLAP_SAVED(...)            \
  template <typename Visit>           \
  void visit_saved(Visit&& visit) {   \
    visit(#__VA_ARGS__, __VA_ARGS__); \
  }
