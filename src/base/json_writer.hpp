#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wattlap {

/// Writes one indented JSON document as it goes, through RapidJSON.
///
/// nlohmann/json reads our input, but does not write: it would hold a merged report twice more in memory.
class JsonWriter {
 public:
  /// Closes its object or array when it goes out of scope.
  class [[nodiscard]] Nesting {
   public:
    Nesting(JsonWriter& writer, bool is_array, bool one_line);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting();

   private:
    JsonWriter& writer_;
    bool is_array_;
    std::optional<std::size_t> line_start_;
  };

  JsonWriter();
  ~JsonWriter();

  Nesting object() { return {*this, false, false}; }
  Nesting one_line_object() { return {*this, false, true}; }  ///< For a few plain values.
  Nesting array() { return {*this, true, false}; }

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
    const Nesting list(*this, true, true);
    for (const T& item : items) value(item);
  }

  /// The finished document, with a final newline.
  std::string take();

 private:
  struct Output;

  void literal(std::string_view text);

  std::unique_ptr<Output> output_;
};

}  // namespace wattlap
