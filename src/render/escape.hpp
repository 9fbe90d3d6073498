// Users' text must stay text, whatever it is put into. Control characters are spelled out in all of these.
#pragma once

#include <string>
#include <string_view>

namespace wattlap {

/// For HTML, SVG and XML, between tags or inside a quoted attribute.
std::string escape_markup(std::string_view text);

/// No emphasis, link, mention, tag, list or table cell can start.
std::string escape_markdown(std::string_view text);

}  // namespace wattlap
