#include "render/document.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "render/escape.hpp"
#include "render/page_style.hpp"

namespace wattlap {
namespace {

template <typename Escape>
std::string each(const std::vector<std::string>& items, std::string_view before, std::string_view after,
                 Escape escape) {
  std::string text;
  for (const std::string& item : items) text.append(before).append(escape(item)).append(after);
  return text;
}

std::string paragraphs(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, "\n");
}

std::string html_section(std::string_view title, std::string_view open, const std::string& body,
                         std::string_view close) {
  return body.empty() ? "" : fmt::format("<h2>{}</h2>\n{}{}{}\n", escape_markup(title), open, body, close);
}

}  // namespace

std::string to_text(const Document& document) {
  std::string details;
  for (const auto& [name, value] : document.details)
    details += fmt::format("{:<9} {}\n", printable(name), printable(value));
  return paragraphs({details,
                     (document.table.rows.empty() ? "" : to_text(document.table)) +
                         each(document.table_notes, "", "\n", printable),
                     document.second_table.rows.empty() ? "" : to_text(document.second_table),
                     each(document.verdict, "", "\n", printable),
                     each(document.warnings, "warning: ", "\n", printable)});
}

std::string to_markdown(const Document& document) {
  std::string details;
  for (const auto& [name, value] : document.details)
    details += fmt::format("- {}: {}\n", escape_markdown(name), escape_markdown(value));
  return paragraphs({fmt::format("### {}\n", escape_markdown(document.title)), details,
                     document.table.rows.empty() ? "" : to_markdown(document.table),
                     each(document.table_notes, "", "\n", escape_markdown),
                     document.second_table.rows.empty() ? "" : to_markdown(document.second_table),
                     each(document.verdict, "", "\n", escape_markdown),
                     each(document.warnings, "- **Warning:** ", "\n", escape_markdown)});
}

std::string to_html(const Document& document) {
  std::string highlights;
  for (const Cell& cell : document.highlights) {
    highlights += fmt::format("<li><b>{}</b> {}</li>\n", escape_markup(cell.text), escape_markup(cell.note));
  }
  std::string details;
  for (const auto& [name, value] : document.details)
    details += fmt::format("<dt>{}</dt><dd>{}</dd>\n", escape_markup(name), escape_markup(value));

  std::string body =
      fmt::format("<h1>{}</h1>\n<div class=\"verdict\">\n{}</div>\n", escape_markup(document.title),
                  each(document.verdict, "<p>", "</p>\n", escape_markup));
  if (!highlights.empty()) body += "<ul class=\"highlights\">\n" + highlights + "</ul>\n";
  if (!document.pictures.empty())
    body += "<div class=\"pictures\">\n" + join(document.pictures, "") + "</div>\n";
  body +=
      html_section(document.table_title, "", document.table.rows.empty() ? "" : to_html(document.table), "");
  body += each(document.table_notes, "<p class=\"note\">", "</p>\n", escape_markup);
  body += html_section(document.second_table_title, "",
                       document.second_table.rows.empty() ? "" : to_html(document.second_table), "");
  body += html_section("Warnings", "<ul class=\"warnings\">\n",
                       each(document.warnings, "<li>", "</li>\n", escape_markup), "</ul>");
  body += html_section("Details", "<dl>\n", details, "</dl>");
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>{}</style>
</head>
<body>
<main>
{}<footer>Made by wattlap. Power and energy are those of the GPU boards.</footer>
</main>
</body>
</html>
)",
                     escape_markup(document.title), kPageStyle, body);
}

}  // namespace wattlap
