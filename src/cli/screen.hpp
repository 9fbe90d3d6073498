#pragma once

#include <string>
#include <vector>

namespace wattlap::cli {

/// Frames of text for stdout. On a terminal each is drawn over the last. No mode of the terminal is changed,
/// so however we end there is none to put back.
class Screen {
 public:
  struct Size {
    std::size_t columns = 0;
    std::size_t rows = 0;
  };

  Screen();

  bool is_live() const { return is_live_; }
  Size size() const;
  std::string text_for(const std::vector<std::string>& lines);

 private:
  bool is_live_;
  std::size_t lines_drawn_ = 0;
};

}  // namespace wattlap::cli
