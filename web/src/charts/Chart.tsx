// Lines over time.
import "uplot/dist/uPlot.min.css";
import "./charts.css";

import { useComputedColorScheme } from "@mantine/core";
import { useEffect, useRef } from "react";
import Plot from "uplot";
import { clockParts, dated, dayParts, moment, nothing } from "../lib/format";
import { language, t } from "../lib/language";
import { colourCount } from "./colours";

export interface Line {
  name: string;
  values: (number | null)[];
}

export interface Scale {
  format: (value: number) => string;
  /** The axis reaches at least so far. */
  top?: number;
  /** Its values are counts, which hold until they change. */
  stepped?: boolean;
  /** The distances that its marks may have. */
  ticks?: number[];
}

interface Props extends Scale {
  title: string;
  from: number;
  step: number;
  lines: Line[];
}

const height = 190;
const mostInLegend = 8;

function optionsFor(
  { lines, format, top = 0, stepped, ticks }: Props,
  box: HTMLElement,
): Plot.Options {
  const style = getComputedStyle(box);
  const colour = (name: string) => style.getPropertyValue(name);
  const axis = {
    stroke: colour("--dim"),
    font: `11px ${style.fontFamily}`,
    grid: { stroke: colour("--line"), width: 1 },
    ticks: { show: false },
  };
  const timeParts = (every: number) =>
    every >= 86400
      ? dayParts
      : { ...clockParts, second: every < 60 ? ("2-digit" as const) : undefined };
  return {
    width: box.clientWidth,
    height,
    legend: { show: lines.length <= mostInLegend },
    cursor: { drag: { x: false }, y: false },
    scales: { y: { range: (_, __, most) => [0, Math.max(top, (most ?? 0) * 1.1) || 1] } },
    axes: [
      {
        ...axis,
        size: 28,
        space: 80,
        grid: { show: false },
        values: (_, marks, __, ___, every) => marks.map((at) => dated(at, timeParts(every))),
      },
      {
        ...axis,
        size: 56,
        ...(ticks && { incrs: ticks }),
        values: (_, marks) => marks.map(format),
      },
    ],
    series: [
      {
        label: t("Time", "时间"),
        value: (_, at) => moment(at),
      },
      ...lines.map((line, i): Plot.Series => {
        const stroke = colour(`--series-${i % colourCount}`);
        return {
          label: line.name,
          stroke,
          width: 1.75,
          fill: lines.length === 1 ? `${stroke}1f` : undefined,
          paths: stepped ? Plot.paths.stepped!({ align: 1 }) : undefined,
          // A reading with none beside it makes no line.
          points: {
            show: false,
            size: 4,
            fill: stroke,
            filter: (plot, series) => {
              const values = [...plot.data[series]!];
              const alone = (at: number) => values[at - 1] == null && values[at + 1] == null;
              return [...values.keys()].filter((at) => values[at] != null && alone(at));
            },
          },
          value: (plot, value, series, at) => {
            const shown = at == null ? [...plot.data[series]!].findLast((v) => v != null) : value;
            return shown == null ? nothing : format(shown);
          },
        };
      }),
    ],
  };
}

export function Chart(props: Props) {
  const { title, from, step, lines, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot>(null);
  const latest = useRef(props);
  latest.current = props;
  const look = JSON.stringify([
    useComputedColorScheme(),
    language(),
    lines.map((line) => line.name),
  ]);

  useEffect(() => {
    const element = box.current!;
    const made = (plot.current = new Plot(optionsFor(latest.current, element), [], element));
    const resizing = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [look]);

  useEffect(() => {
    const times = lines[0]?.values.map((_, i) => from + i * step) ?? [];
    plot.current?.setData([times, ...lines.map((line) => line.values)]);
  }, [look, from, step, lines]);

  const summary = lines.slice(0, mostInLegend).map(({ name, values }) => {
    const last = values.findLast((value) => value != null);
    return `${name} ${last == null ? nothing : format(last)}`;
  });
  return (
    <div className="chart">
      <h3>{title}</h3>
      <div ref={box} role="img" aria-label={`${title}: ${summary.join(", ")}`} />
    </div>
  );
}
