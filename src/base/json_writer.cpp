#include "base/json_writer.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"

namespace wattlap {

JsonWriter::Nesting JsonWriter::object() {
  open('{');
  return {*this, '}'};
}

JsonWriter::Nesting JsonWriter::one_line_object() {
  open('{');
  one_line_ = true;
  return {*this, '}'};
}

JsonWriter::Nesting JsonWriter::array() {
  open('[');
  return {*this, ']'};
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ": ";
  after_key_ = true;
  return *this;
}

void JsonWriter::value(std::string_view text) {
  literal("\"");
  text_ += json_escaped(text);
  text_ += '"';
}

void JsonWriter::value(double number) {
  if (!std::isfinite(number)) {
    null();
    return;
  }
  const std::string shortest = fmt::format("{}", number);
  literal(shortest);
  // Typed readers should find the same type in a field whatever its value.
  if (shortest.find_first_of(".e") == std::string::npos) text_ += ".0";
}

std::string JsonWriter::take() {
  text_ += '\n';
  return std::move(text_);
}

void JsonWriter::begin_item() {
  if (!after_key_ && depth_ > 0) {
    if (!first_item_) text_ += one_line_ ? ", " : ",";
    if (!one_line_) text_.append(1, '\n').append(2 * depth_, ' ');
  }
  after_key_ = false;
  first_item_ = false;
}

void JsonWriter::literal(std::string_view text) {
  begin_item();
  text_ += text;
}

void JsonWriter::open(char opener) {
  begin_item();
  text_ += opener;
  ++depth_;
  first_item_ = true;
}

void JsonWriter::close(char closer) {
  --depth_;
  if (!first_item_ && !one_line_) text_.append(1, '\n').append(2 * depth_, ' ');
  text_ += closer;
  first_item_ = false;
  one_line_ = false;
}

}  // namespace wattlap
