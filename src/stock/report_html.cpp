#include "base/text.h"
#include "stock/drawing.h"
#include "stock/words.h"

namespace gpuyard::stock {
namespace {

// A long table is folded on a screen, so that what follows it is still found.
constexpr std::size_t most_rows_unfolded = 40;

constexpr std::string_view head = R"(<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --page: #fff; --panel: #f4f6f9; --ink: #1a2230; --soft: #566174;
  --rule: #e0e5ec; --note: #fdf5e1; --s0: #2563c9; --s1: #e9a23b; --s2: #1f9d8b; --s3: #8b64d6;
  --s4: #d9607a; --s5: #7aa83c; --s6: #97a1b0 }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #12161d; --panel: #1b212b; --ink: #e4e9f0; --soft: #9ba7b8; --rule: #2b3442;
    --note: #2d2715; --s0: #5b93f0; --s1: #d99a3d; --s2: #37b3a1; --s3: #a283e6; --s6: #687384 }
}
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.55 system-ui,
  "Segoe UI", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif }
main { max-width: 1080px; margin: 0 auto; padding: 40px clamp(16px, 4vw, 40px) 64px }
h1 { margin: 0; font-size: 30px; line-height: 1.25 }
h2 { margin: 44px 0 12px; font-size: 19px; break-after: avoid }
p { margin: 8px 0; max-width: 62em; color: var(--soft); font-size: 14px; overflow-wrap: anywhere }
.note { max-width: none; margin: 12px 0; padding: 10px 14px; border-radius: 6px;
  background: var(--note); color: var(--ink) }
dl { display: grid; gap: 12px; margin: 24px 0 0;
  grid-template-columns: repeat(auto-fill, minmax(max(150px, 23%), 1fr)) }
dl div { display: flex; flex-direction: column; justify-content: space-between; padding: 14px 16px;
  border-radius: 8px; background: var(--panel); break-inside: avoid }
dt { color: var(--soft); font-size: 13px }
dd { margin: 2px 0 0; font-size: 22px; font-weight: 600; overflow-wrap: anywhere }
figure { margin: 0 0 16px; break-inside: avoid }
figcaption { display: flex; flex-wrap: wrap; gap: 2px 18px; margin-bottom: 8px; font-size: 13px;
  color: var(--soft); overflow-wrap: anywhere }
figcaption b { margin-right: auto; font-weight: 400 }
figcaption i { display: inline-block; width: 10px; height: 10px; margin-right: 6px;
  border-radius: 2px }
svg { display: block; width: 100%; min-width: 720px; font-size: 12px; fill: var(--soft) }
.rule { fill: var(--rule) }
.unseen { fill: var(--rule); opacity: .7; shape-rendering: crispEdges }
.gap { --is: var(--rule) }
.s0 { --is: var(--s0) } .s1 { --is: var(--s1) } .s2 { --is: var(--s2) } .s3 { --is: var(--s3) }
.s4 { --is: var(--s4) } .s5 { --is: var(--s5) } .s6 { --is: var(--s6) }
g rect, figcaption i { fill: var(--is); background: var(--is) }
.wide { overflow-x: auto }
table { width: 100%; margin-bottom: 6px; border-collapse: collapse; font-size: 13.5px }
th, td { padding: 7px 10px; border-bottom: 1px solid var(--rule); text-align: left }
th { color: var(--soft); font-size: 12.5px; font-weight: 600; line-height: 1.3;
  vertical-align: bottom; word-break: keep-all }
td { white-space: nowrap }
td.long { min-width: 14em; white-space: normal; overflow-wrap: anywhere }
tr { break-inside: avoid }
tr > :first-child { padding-left: 0 }
tr > :last-child { padding-right: 0 }
.n { text-align: right; font-variant-numeric: tabular-nums }
.n + :not(.n) { padding-left: 24px }
.unknown { color: var(--soft) }
summary { margin: 8px 0; color: var(--s0); font-size: 14px; cursor: pointer }
pre { margin: 0; padding: 14px 16px; border-radius: 8px; background: var(--panel); font-size: 13px;
  white-space: pre-wrap; overflow-wrap: anywhere }
@media print {
  main { max-width: none; padding: 0; zoom: .68 }
  svg { min-width: 0 }
  td { white-space: normal }
  .wide { overflow: visible }
  summary { display: none }
  ::details-content { content-visibility: visible }
}
</style>
)";

std::string scrolling(const std::string& inner, const std::string& title) {
  return text(R"(<div class="wide" tabindex="0" role="group" aria-label="{}">{}</div>)",
              escaped(title), inner);
}

std::string folded_under(const std::string& summary, const std::string& inner) {
  return text("<details><summary>{}</summary>{}</details>\n", escaped(summary), inner);
}

std::string chart_html(const Chart& chart, const std::string& title, const Speaker& say) {
  std::string legend;
  for (std::size_t i = 0; i < chart.series.size(); ++i)
    legend += text(R"(<span><i class="s{}"></i>{}</span>)", i, escaped(chart.series[i].name));
  for (std::size_t place = 0; place < chart.labels.size(); ++place) {
    if (chart.total_at(place)) continue;
    legend += text(R"(<span><i class="gap"></i>{}</span>)", say("Not seen", "未观测"));
    break;
  }
  return text("<figure><figcaption><b>{}</b>{}</figcaption>{}</figure>\n", escaped(chart.unit),
              legend, scrolling(as_svg(chart, title), title));
}

std::string cell_html(const Cell& cell, bool numeric) {
  constexpr std::size_t longest_unbroken = 24;
  if (!cell) return text(R"(<td class="unknown{}">–</td>)", numeric ? " n" : "");
  if (numeric) return text(R"(<td class="n">{}</td>)", escaped(grouped(*cell)));
  return text("<td{}>{}</td>", cell->size() > longest_unbroken ? R"( class="long")" : "",
              escaped(*cell));
}

std::string table_html(const Grid& table, const std::string& title, bool may_fold,
                       const Speaker& say) {
  std::string out = "<table><thead><tr>";
  for (const Column& column : table.columns) {
    out += text(R"(<th scope="col"{}>{}</th>)", column.numeric ? R"( class="n")" : "",
                escaped(column.title));
  }
  out += "</tr></thead><tbody>\n";
  for (const std::vector<Cell>& row : table.rows) {
    out += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) out += cell_html(row[i], table.columns[i].numeric);
    out += "</tr>\n";
  }
  out = scrolling(out + "</tbody></table>", title);
  if (!may_fold || table.rows.size() <= most_rows_unfolded) return out;
  return folded_under(say("All {} rows", "全部 {} 行", table.rows.size()), out);
}

std::string section_html(const Report& report, const Section& section) {
  const Speaker say{report.language};
  const bool is_last = &section == &report.sections.back();
  std::string out;
  if (section.chart) out += chart_html(*section.chart, section.title, say);
  if (section.table && !section.table->rows.empty())
    out += table_html(aligned(*section.table), section.title, !is_last, say);
  for (const std::string& note : section.notes) out += text("<p>{}</p>\n", escaped(note));
  if (section.id == "quotas" && !report.quotas_yaml.value_or("").empty()) {
    std::string lines;
    for (const std::string_view line : split(trimmed(*report.quotas_yaml), '\n'))
      lines += escaped(line) + "\n";
    out += folded_under(say("As documents for gpuyard apply", "供 gpuyard apply 使用的文档"),
                        text("<pre>{}</pre>", lines));
  }
  if (out.empty()) return out;
  return text("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", escaped(section.id),
              escaped(section.title), out);
}

}  // namespace

std::string as_html(const Report& report) {
  std::string out = text(
      "<!doctype html>\n<html lang=\"{0}\"><head>{1}<title>{2}</title></head>\n"
      "<body><main><h1>{2}</h1><p>{3}</p>\n",
      report.language == Language::zh ? "zh-CN" : "en", head, escaped(report.title),
      escaped(report.period));
  for (const std::string& note : report.notes)
    out += text("<p class=\"note\">{}</p>\n", escaped(note));
  out += "<dl>";
  for (const auto& [label, value] : report.figures)
    out += text("<div><dt>{}</dt><dd>{}</dd></div>\n", escaped(label), escaped(value));
  out += "</dl>\n";
  for (const Section& section : report.sections) out += section_html(report, section);
  return out + "</main></body></html>\n";
}

}  // namespace gpuyard::stock
