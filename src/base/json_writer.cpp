#include "base/json_writer.hpp"

#include <fmt/core.h>
#include <rapidjson/prettywriter.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace wattlap {

struct JsonWriter::Output {
  // NOLINTBEGIN(readability-identifier-naming): this is RapidJSON's interface for a stream
  using Ch = char;
  void Put(char c) { text += c; }
  void Flush() {}
  // NOLINTEND(readability-identifier-naming)

  std::string text;
  rapidjson::PrettyWriter<Output> json{*this};
};

JsonWriter::JsonWriter() : output_(std::make_unique<Output>()) {
  output_->json.SetIndent(' ', 2);
}

JsonWriter::~JsonWriter() = default;

JsonWriter::Nesting::Nesting(JsonWriter& writer, bool is_array, bool one_line)
    : writer_(writer), is_array_(is_array) {
  is_array ? writer.output_->json.StartArray() : writer.output_->json.StartObject();
  if (one_line) line_start_ = writer.output_->text.size();
}

JsonWriter::Nesting::~Nesting() {
  auto& [text, json] = *writer_.output_;
  is_array_ ? json.EndArray() : json.EndObject();
  if (!line_start_) return;
  const std::string lines = text.substr(*line_start_);
  text.resize(*line_start_);
  for (const std::string_view line : split(lines, '\n'))
    text.append(text.ends_with(',') ? " " : "").append(trim(line));
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  return *this;
}

void JsonWriter::value(std::string_view text) {
  auto& [out, json] = *output_;
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
    json.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
    return;
  }
  // JSON may hold characters that would act on the terminal that shows it. Ours does not.
  const std::size_t start = out.size();
  json.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
  const std::size_t quote = out.find('"', start);
  out.replace(quote, std::string::npos,
              spell_unprintable(std::string_view(out).substr(quote),
                                [](unsigned c) { return fmt::format("\\u{:04x}", c); }));
}

void JsonWriter::value(double number) {
  // The library's own digits can have a tail, such as 0.30000000000000004 for a figure that was rounded.
  const std::string shortest = fmt::format("{}", number);
  // Typed readers should find the same type in a field whatever its value.
  literal(!std::isfinite(number)
              ? "null"
              : shortest + (shortest.find_first_of(".e") == std::string::npos ? ".0" : ""));
}

void JsonWriter::literal(std::string_view text) {
  output_->json.RawValue(text.data(), text.size(), rapidjson::kNumberType);
}

std::string JsonWriter::take() {
  return std::move(output_->text) + '\n';
}

}  // namespace wattlap
