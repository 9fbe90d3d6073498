#pragma once

#include <array>
#include <string_view>

namespace wattlap {

/// Okabe and Ito's colours, which colour-blind readers can tell apart. Their yellow is darkened to show on
/// white, and their black is a grey. They are also set on each shape, for viewers that block style sheets.
constexpr std::array<std::string_view, 8> kSeriesColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                         "#e69f00", "#56b4e9", "#8c8400", "#6b7280"};

constexpr std::string_view kPageStyle = R"css(
:root { color-scheme: light dark; --page: #fff; --panel: #f4f6f9; --ink: #17202b; --soft: #55606e; --rule: #dbe0e7;
  --accent: #0072b2; --warn: #b45309; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151b; --panel: #1b222c; --ink: #e7ebf0; --soft: #a0abb9; --rule: #2f3947; --accent: #56b4e9;
    --warn: #e69f00; }
  .s0 { color: #3d9be0; } .s1 { color: #f07a26; } .s2 { color: #16bd8d; } .s5 { color: #a5dcfa; }
  .s6 { color: #f0e442; } .s7 { color: #a8b1bd; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink);
  font: 16px/1.5 Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; }
main { max-width: 1080px; margin: 0 auto; padding: clamp(16px, 4vw, 40px); overflow-wrap: anywhere; }
h1 { margin: 0 0 16px; font-size: clamp(22px, 4vw, 30px); line-height: 1.2; letter-spacing: -.01em; }
h2 { margin: 36px 0 8px; font-size: 18px; }
.verdict { padding: 4px 18px; border-left: 4px solid var(--accent); border-radius: 6px; background: var(--panel); }
.verdict p { margin: 10px 0; }
.verdict p:first-child { font-size: 18px; font-weight: 500; }
.highlights { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 12px; margin: 16px 0 0;
  padding: 0; list-style: none; }
.highlights li { padding: 10px 14px; border: 1px solid var(--rule); border-radius: 8px; color: var(--soft); font-size: 13px; }
.highlights b { display: block; color: var(--ink); font-size: 22px; font-weight: 600; }
.pictures { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr)); column-gap: 36px; }
figure { min-width: 0; margin: 30px 0 0; }
figure.wide { grid-column: 1 / -1; }
figcaption { color: var(--soft); font-size: 13px; }
figcaption b { display: block; color: var(--ink); font-size: 17px; font-weight: 600; }
.plot { padding: 0 18px 0 54px; }
svg { overflow: visible; }
.plot > svg { display: block; }
svg text { fill: var(--soft); font-size: 12px; font-variant-numeric: tabular-nums; }
svg text.label { fill: var(--ink); font-weight: 500; paint-order: stroke; stroke: var(--page); stroke-width: 3px; }
.grid { stroke: var(--rule); }
.limit { stroke: var(--ink); }
.point { stroke: var(--page); }
.hollow { fill: var(--page); stroke: currentColor; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 4px 0 0; color: var(--soft); font-size: 13px; }
.legend svg { margin-right: 5px; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: 7px 8px; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
th { color: var(--soft); font-weight: 500; vertical-align: bottom; }
td { white-space: nowrap; }
td:first-child { min-width: 5.5em; max-width: 16em; white-space: normal; overflow-wrap: anywhere; }
th:first-child, td:first-child { padding-left: 0; }
.n { text-align: right; }
small, .note, dt, footer { color: var(--soft); font-size: 13px; }
.note { margin: 6px 0 0; }
.warnings { margin: 0; padding: 0; list-style: none; font-size: 14px; }
.warnings li { margin: 8px 0; padding-left: 12px; border-left: 3px solid var(--warn); }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 4px 20px; align-items: baseline; margin: 0; font-size: 14px; }
dd { margin: 0; }
footer { margin-top: 40px; }
)css";

}  // namespace wattlap
