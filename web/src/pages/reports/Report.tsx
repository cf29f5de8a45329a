// Draws any of the server's reports, which come in the reader's language.
import "./report.css";

import { Button } from "@mantine/core";
import { Download } from "lucide-react";
import { keyedUrl } from "../../api/client";
import type { Query } from "../../api/client";
import { useRecord } from "../../api/live";
import { seriesColour } from "../../charts/colours";
import { nothing, number, sum } from "../../lib/format";
import { language, t } from "../../lib/language";
import { Panel } from "../../ui/page";
import { Facts, Stat } from "../../ui/parts";
import { Table } from "../../ui/Table";

interface Chart {
  kind: "bars" | "columns";
  unit: string;
  labels: string[];
  series: { name: string; values: (number | null)[] }[];
}

type Row = (string | null)[];

interface Section {
  id: string;
  title: string;
  notes: string[];
  chart: Chart | null;
  table: { columns: { title: string; numeric: boolean }[]; rows: Row[] } | null;
}

export interface Report {
  notes: string[];
  figures: { label: string; value: string }[];
  sections: Section[];
  quotas_yaml?: string;
}

export function useReport(route: string, query: Query, every: number) {
  return useRecord<Report>(route, { ...query, language: language() }, { every, smooth: true });
}

export function isEmpty({ sections }: Report): boolean {
  return sections.every((section) => !section.table?.rows.length);
}

export function Exports({ route, query }: { route: string; query: Query }) {
  return ["csv", "html"].map((format) => (
    <Button
      key={format}
      component="a"
      href={keyedUrl(route, { ...query, format, language: language() })}
      download
      variant="default"
      leftSection={<Download size={16} />}
    >
      {t("Export", "导出")} {format.toUpperCase()}
    </Button>
  ));
}

const mostTicks = 5;

function Stacks({ chart: { kind, unit, labels, series }, title }: { chart: Chart; title: string }) {
  const totals = labels.map((_, at) => sum(series, ({ values }) => values[at] ?? 0));
  const top = Math.max(...totals) || 1;
  const stack = (at: number) => (
    <span className="stacked" title={`${labels[at]}: ${number(totals[at])} ${unit}`}>
      {series.map(({ values }, i) => (
        <span
          key={i}
          style={{ flexBasis: `${(100 * (values[at] ?? 0)) / top}%`, background: seriesColour(i) }}
        />
      ))}
    </span>
  );
  const day = labels.length === 7 * 24 ? 24 : 1; // the hours of a week are marked at midnight
  const every = Math.ceil(labels.length / mostTicks / day) * day;
  return (
    <div className="stack" role="img" aria-label={`${title} (${unit})`}>
      <ul className="legend">
        {series.map(({ name }, i) => (
          <li key={i}>
            <i style={{ background: seriesColour(i) }} />
            {name}
          </li>
        ))}
      </ul>
      {kind === "bars" ? (
        <div className="bars">
          {labels.map((label, at) => (
            <div key={at}>
              <span>{label}</span>
              {stack(at)}
              <span>
                {number(totals[at], 1)} {unit}
              </span>
            </div>
          ))}
        </div>
      ) : (
        <div className="columns" data-top={`${number(top)} ${unit}`}>
          {labels.map((label, at) => (
            <div
              key={at}
              data-label={at % every === 0 && at + every / 2 <= labels.length ? label : undefined}
            >
              {stack(at)}
            </div>
          ))}
        </div>
      )}
    </div>
  );
}

/** As many decimals as the server gave, up to two; more only if it would look like nothing. */
function figure(cell: string): string {
  const decimals = Math.min(2, cell.split(".")[1]?.length ?? 0);
  return number(Number(cell), Math.abs(Number(cell)) < 0.01 ? 6 : decimals, decimals);
}

function words(cell: string) {
  return <span className={cell.length > 20 ? undefined : "unbroken"}>{cell}</span>;
}

const mostLargeFigures = 4;

function Figures({ of }: { of: Report["figures"] }) {
  if (of.length > mostLargeFigures) {
    return (
      <Panel>
        <Facts large of={of.map(({ label, value }) => [label, value])} />
      </Panel>
    );
  }
  return (
    <div className="stats">
      {of.map(({ label, value }) => (
        <Stat key={label} label={label} value={value} />
      ))}
    </div>
  );
}

export function ReportView({ report }: { report: Report }) {
  return (
    <>
      <Figures of={report.figures} />
      {report.sections
        .filter(({ chart, table, notes }) => chart ?? table ?? notes[0])
        .map(({ id, title, notes, chart, table }) => (
          <div key={id} className="report-section">
            <Panel title={title} hint={notes.join(" ")}>
              {chart && <Stacks chart={chart} title={title} />}
              {table && (
                <Table
                  label={title}
                  rows={table.rows}
                  columns={table.columns.map((column, i) => ({
                    ...column,
                    cell: ({ [i]: cell }: Row) =>
                      cell == null ? nothing : column.numeric ? figure(cell) : words(cell),
                  }))}
                />
              )}
            </Panel>
          </div>
        ))}
    </>
  );
}
