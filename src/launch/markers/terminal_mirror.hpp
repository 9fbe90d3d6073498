#pragma once

#include <termios.h>

#include "base/descriptor.hpp"

namespace wattlap {

/// Keeps a real terminal and its stand-in alike, so that a program which takes over the screen works through
/// the relay.
class TerminalMirror {
 public:
  TerminalMirror(int real, int stand_in);

  /// Passes on the window's size one way, and the program's input modes the other.
  void sync();

  /// The real terminal, while the keys must go to the stand-in; else -1.
  int keyboard() const { return takes_keys_ ? real_ : -1; }
  void pass_keys();

 private:
  int real_;
  int stand_in_;
  termios modes_{};
  Descriptor opens_;  ///< Of the stand-in, by its name.
  bool takes_keys_ = false;
};

}  // namespace wattlap
