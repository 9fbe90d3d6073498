#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wattlap {

/// Writes one indented JSON document as it goes.
///
/// nlohmann/json reads our input, but does not write: it would hold a merged report twice more in
/// memory, and it prints some rounded figures with a tail, such as 0.30000000000000004.
class JsonWriter {
 public:
  /// Closes its object or array when it goes out of scope.
  class [[nodiscard]] Nesting {
   public:
    Nesting(JsonWriter& writer, char closer) : writer_(writer), closer_(closer) {}
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { writer_.close(closer_); }

   private:
    JsonWriter& writer_;
    char closer_;
  };

  Nesting object();
  Nesting one_line_object();  ///< For a few plain values.
  Nesting array();

  JsonWriter& key(std::string_view name);
  JsonWriter& key(int number) { return key(std::to_string(number)); }

  void null() { literal("null"); }
  void value(std::string_view text);
  void value(double number);  ///< null unless finite.
  void value(std::same_as<bool> auto flag) { literal(flag ? "true" : "false"); }
  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) void value(Integer number) { literal(std::to_string(number)); }

  template <typename T>
  void value(const std::optional<T>& maybe) {
    maybe ? value(*maybe) : null();
  }

  /// A list of plain values, on one line.
  template <typename T>
  void value(const std::vector<T>& items) {
    const Nesting list = array();
    one_line_ = true;
    for (const T& item : items) value(item);
  }

  /// The finished document, with a final newline.
  std::string take();

 private:
  void begin_item();
  void literal(std::string_view text);
  void open(char opener);
  void close(char closer);

  std::string text_;
  std::size_t depth_ = 0;
  bool first_item_ = true;
  bool after_key_ = false;
  bool one_line_ = false;
};

}  // namespace wattlap
