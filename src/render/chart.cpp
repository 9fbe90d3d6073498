#include "render/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "render/escape.hpp"
#include "render/page_style.hpp"

namespace wattlap {
namespace {

constexpr double kTop = 34;
constexpr double kBottom = 44;
constexpr double kStretchedWidth = 10000;
/// The share of the width that one character takes on the narrowest screen.
constexpr double kCharacterWidth = 0.024;
constexpr std::size_t kLongestLabel = 18;

std::string coloured(std::size_t series) {
  series %= kSeriesColours.size();
  return fmt::format(R"(class="s{}" color="{}")", series, kSeriesColours[series]);
}

std::string text_at(std::string_view x, double y, std::string_view anchor, std::string_view text,
                    std::string_view attributes = "") {
  return fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="{}" {}>{}</text>)"
                     "\n",
                     x, y, anchor, attributes, escape_markup(text));
}

std::string line_between(std::string_view x1, double y1, std::string_view x2, double y2,
                         std::string_view attributes) {
  return fmt::format(R"(<line x1="{}" y1="{:.1f}" x2="{}" y2="{:.1f}" {}/>)"
                     "\n",
                     x1, y1, x2, y2, attributes);
}

constexpr std::string_view kLimitStyle = R"(class="limit" stroke="#333" stroke-dasharray="5 4")";

}  // namespace

Chart::Chart(Axis x, Axis y, double plot_height)
    : x_(std::move(x)), y_(std::move(y)), plot_height_(plot_height) {}

std::string Chart::across(double x) const {
  return fmt::format("{:.2f}%", 100 * x_.position(x));
}

double Chart::down(double y) const {
  return kTop + plot_height_ * (1 - y_.position(y));
}

void Chart::shade(double from_x, double to_x, const std::string& label, bool strongly) {
  const double width = x_.position(to_x) - x_.position(from_x);
  shapes_ += fmt::format(
      R"(<rect x="{}" y="{}" width="{:.2f}%" height="{}" fill="{}" fill-opacity="{}"><title>{}</title></rect>)"
      "\n",
      across(from_x), kTop, 100 * std::max(width, 0.0), plot_height_, strongly ? "#56b4e9" : "#888",
      strongly ? 0.16 : 0.07, escape_markup(label));
  if (width >= 0.6 * kCharacterWidth * static_cast<double>(label.size())) {
    labels_ += text_at(across((from_x + to_x) / 2), kTop + plot_height_ - 6, "middle", label);
  }
  if (from_x > x_.low && width > 0.01)
    shapes_ += line_between(across(from_x), kTop, across(from_x), kTop + plot_height_,
                            R"(class="grid" stroke="#ddd")");
}

/// A path cannot take percentages, so it sits in a box of its own that is stretched to the width.
std::string Chart::stretched(const std::vector<Point>& points, std::string_view attributes) const {
  std::string path;
  for (const Point& point : points)
    path += fmt::format("{:.0f},{:.1f} ", kStretchedWidth * x_.position(point.x), down(point.y));
  if (points.size() == 1) path += path;
  const double height = kTop + plot_height_ + kBottom;
  return fmt::format(
      R"(<svg width="100%" height="{0}" viewBox="0 0 {1} {0}" preserveAspectRatio="none">)"
      R"(<polyline points="{2}" vector-effect="non-scaling-stroke" stroke="currentColor" stroke-linejoin="round" )"
      R"(stroke-linecap="round" {3}/></svg>)"
      "\n",
      height, kStretchedWidth, path, attributes);
}

void Chart::band(const std::vector<Point>& outline, std::size_t series) {
  shapes_ += stretched(outline,
                       coloured(series) + R"( fill="currentColor" fill-opacity=".22" stroke-opacity=".45")");
}

void Chart::line(const std::vector<Point>& points, std::size_t series, double width) {
  shapes_ += stretched(points, fmt::format(R"({} fill="none" stroke-width="{}")", coloured(series),
                                           points.size() == 1 ? 3 * width : width));
}

std::string Chart::whiskers(const Marker& marker, std::string_view attributes) const {
  std::string shapes;
  const std::string x = across(marker.at.x);
  const double y = down(marker.at.y);
  if (const auto& range = marker.y_range) {
    shapes += line_between(x, down(range->low), x, down(range->high), attributes);
    for (const double end : {range->low, range->high}) {
      shapes += line_between(x, down(end) - 0.75, x, down(end) + 0.75,
                             fmt::format(R"({} stroke-width="10")", attributes));
    }
  }
  if (const auto& range = marker.x_range) {
    shapes += line_between(across(range->low), y, across(range->high), y, attributes);
    for (const double end : {range->low, range->high})
      shapes += line_between(across(end), y - 4, across(end), y + 4, attributes);
  }
  return shapes;
}

void Chart::marker(const Marker& marker, std::size_t series) {
  const double x = x_.position(marker.at.x);
  const double y = down(marker.at.y);
  shapes_ +=
      fmt::format(R"(<g {} stroke-width="1.5">{}<circle cx="{}" cy="{:.1f}" {}>)"
                  "<title>{}</title></circle></g>\n",
                  coloured(series), whiskers(marker, R"(stroke="currentColor")"), across(marker.at.x), y,
                  marker.hollow ? R"(class="point hollow" r="3.5" fill="#fff" stroke="currentColor")"
                                : R"(class="point" r="4.5" fill="currentColor" stroke-width="1")",
                  escape_markup(marker.tooltip));
  if (marker.ringed)
    shapes_ += fmt::format(
        R"(<circle class="limit" cx="{}" cy="{:.1f}" r="9" fill="none" stroke="#333" stroke-width="2"/>)",
        across(marker.at.x), y);
  const std::string label = shortened(marker.label, marker.ringed ? 2 * kLongestLabel : kLongestLabel);
  const double room = kCharacterWidth * static_cast<double>(count_characters(label) + 1);
  const double label_y = (marker.y_range ? down(marker.y_range->high) : y) - (marker.ringed ? 15 : 9);
  const bool crowded = std::any_of(labelled_.begin(), labelled_.end(), [&](const Point& other) {
    return std::abs(other.x - x) < room && std::abs(other.y - label_y) < 14;
  });
  if (label.empty() || crowded) return;
  labelled_.push_back({x, label_y});
  const char* anchor = x < room / 4 ? "start" : "middle";
  labels_ +=
      text_at(across(marker.at.x), label_y, x > 1 - room / 3 ? "end" : anchor, label, R"(class="label")");
}

void Chart::bar(const Marker& marker, std::size_t series) {
  const double y = down(marker.at.y);
  shapes_ += fmt::format(
      R"(<rect {} x="0" y="{:.1f}" width="{}" height="14" rx="2" fill="currentColor" fill-opacity=".8"><title>{}</title></rect>)"
      "\n",
      coloured(series), y - 7, across(marker.at.x), escape_markup(marker.tooltip));
  shapes_ += whiskers(marker, R"(class="limit" stroke="#333")");
  labels_ += text_at(across(marker.x_range ? marker.x_range->high : marker.at.x), y + 4, "start",
                     marker.label, R"(class="label" dx="6")");
}

void Chart::box(double from_x, double to_x, double y, double density, std::size_t series) {
  shapes_ += fmt::format(
      R"(<rect {} x="{}" y="{:.1f}" width="{:.3f}%" height="16" fill="currentColor" stroke="currentColor" )"
      R"(stroke-width=".7" opacity="{:.2f}"/>)"
      "\n",
      coloured(series), across(from_x), down(y) - 8, 100 * (x_.position(to_x) - x_.position(from_x)),
      0.15 + 0.85 * density);
}

void Chart::limit_across(double y, const std::string& label) {
  shapes_ += line_between("0", down(y), "100%", down(y), kLimitStyle);
  labels_ += text_at("100%", down(y) - 6, "end", label, R"(class="label")");
}

void Chart::limit_down(double x, const std::string& label) {
  shapes_ += line_between(across(x), kTop - 4, across(x), kTop + plot_height_, kLimitStyle);
  labels_ += text_at(across(x), kTop - 9, "middle", label, R"(class="label")");
}

void Chart::add_to_legend(const std::string& name, std::size_t series) {
  legend_ += fmt::format(
      R"(<span><svg width="14" height="10" {}><rect y="3" width="14" height="4" rx="2" fill="currentColor"/></svg>{}</span>)"
      "\n",
      coloured(series), escape_markup(name));
}

std::string Chart::axes() const {
  constexpr std::string_view kGrid = R"(class="grid" stroke="#ddd")";
  const double floor = kTop + plot_height_;
  std::string shapes = text_at("-54", 18, "start", y_.title) +
                       text_at("50%", floor + 38, "middle", x_.title) +
                       line_between("0", floor, "100%", floor, kGrid);
  for (const Axis::Tick& tick : y_.ticks) {
    shapes += line_between("0", down(tick.value), "100%", down(tick.value), kGrid) +
              text_at("-8", down(tick.value) + 4, "end", tick.text);
  }
  for (const Axis::Tick& tick : x_.ticks) {
    shapes += line_between(across(tick.value), floor, across(tick.value), floor + 5, kGrid) +
              text_at(across(tick.value), floor + 19, "middle", tick.text);
  }
  return shapes;
}

std::string Chart::figure(const std::string& title, const std::string& caption, bool wide) const {
  return fmt::format(
      R"(<figure{}><figcaption><b>{}</b> {}</figcaption>)"
      "\n"
      R"(<div class="plot"><svg width="100%" height="{}" overflow="visible" role="img" aria-label="{}">)"
      "\n{}{}{}</svg></div>\n{}</figure>\n",
      wide ? R"( class="wide")" : "", escape_markup(title), escape_markup(caption),
      kTop + plot_height_ + kBottom, escape_markup(title), axes(), shapes_, labels_,
      legend_.empty() ? "" : R"(<p class="legend">)" + legend_ + "</p>");
}

}  // namespace wattlap
