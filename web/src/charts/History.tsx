// A panel of charts from one of the API's histories.
import { SegmentedControl } from "@mantine/core";
import { ChartLine } from "lucide-react";
import { useState } from "react";
import { get } from "../api/client";
import { useLive } from "../api/live";
import { duration, mebibytes, measured, now, number } from "../lib/format";
import { t } from "../lib/language";
import { Empty, Loaded, Panel } from "../ui/page";
import { Chart } from "./Chart";
import type { Scale } from "./Chart";

interface Series {
  measure: string;
  label: string;
  values: (number | null)[];
}

export interface Plotted extends Scale {
  title: string;
  /** The name of each measure's line. With one measure that has no name, each label has a line. */
  measures: Record<string, string>;
}

export const counts: Scale = {
  format: (value) => number(value),
  stepped: true,
  ticks: [1, 10, 100, 1e3, 1e4, 1e5].flatMap((tens) => [tens, 2 * tens, 5 * tens]),
};

export function cardCharts(): Plotted[] {
  const percent = (value: number) => measured(value, "%");
  return [
    { title: t("Load", "负载"), measures: { load_percent: "" }, format: percent, top: 100 },
    {
      title: t("Memory", "显存"),
      measures: { memory_mib: "" },
      format: mebibytes,
      ticks: [64, 256, 1024, 2048, 5120, 10240, 20480, 51200, 102400],
    },
    {
      title: t("Temperature", "温度"),
      measures: { temperature_c: "" },
      format: (value) => measured(value, " °C"),
    },
    {
      title: t("Power", "功耗"),
      measures: { power_w: "" },
      format: (value) => measured(value, " W"),
    },
  ];
}

/** Where something is younger than the period, its chart begins nearer to its first reading. */
function emptyStart(all: Series[]): number {
  const firsts = all
    .map(({ values }) => values.findIndex((value) => value != null))
    .filter((at) => at >= 0);
  const fewestPoints = 12;
  return Math.max(0, Math.min(...firsts, (all[0]?.values.length ?? 0) - fewestPoints));
}

function linesOf(chart: Plotted, all: Series[], skipped: number) {
  const oneNode = new Set(all.map(({ label }) => label.replace(/\/\d+$/, ""))).size === 1;
  const short = (label: string) => (oneNode ? label.replace(/.*\//, "#") : label);
  return Object.entries(chart.measures).flatMap(([measure, name]) =>
    all
      .filter((series) => series.measure === measure && !(name && series.label))
      .filter((series) => series.values.some((value) => value != null))
      .map((series) => ({
        name: name || short(series.label),
        values: series.values.slice(skipped),
      })),
  );
}

interface Props {
  title: string;
  route: string;
  charts: Plotted[];
  /** The server chooses the period. */
  whole?: boolean;
}

export function History({ title, route, charts, whole }: Props) {
  const [span, setSpan] = useState(3600);
  const history = useLive(
    ["history", route, span],
    () =>
      get<{ from: number; step: number; series: Series[] }>(route, {
        from: whole ? null : now() - span,
      }),
    { every: span > 3600 ? 60 : 5, smooth: true },
  );
  const spans = (
    <SegmentedControl
      size="xs"
      aria-label={t("Period", "时间范围")}
      data={[3600, 86400, 7 * 86400, 30 * 86400].map((seconds) => ({
        value: String(seconds),
        label: duration(seconds),
      }))}
      value={String(span)}
      onChange={(chosen) => setSpan(Number(chosen))}
    />
  );
  return (
    <Panel title={title} actions={!whole && spans}>
      <Loaded of={history}>
        {({ from, step, series }) => {
          const skipped = emptyStart(series);
          const drawn = charts
            .map((chart) => ({ ...chart, lines: linesOf(chart, series, skipped) }))
            .filter((chart) => chart.lines.length > 0);
          if (drawn.length === 0) {
            return (
              <Empty icon={ChartLine} title={t("No readings in this period", "该时段没有数据")} />
            );
          }
          return (
            <div className="halves">
              {drawn.map((chart) => (
                <Chart key={chart.title} {...chart} from={from + skipped * step} step={step} />
              ))}
            </div>
          );
        }}
      </Loaded>
    </Panel>
  );
}
