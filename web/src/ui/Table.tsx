import { Button } from "@mantine/core";
import { useState } from "react";
import type { ReactNode } from "react";
import { number } from "../lib/format";
import { t } from "../lib/language";

export interface Column<T> {
  /** None for a column of buttons. */
  title?: string;
  cell: (row: T) => ReactNode;
  numeric?: boolean;
  /** Left out on a phone. */
  minor?: boolean;
}

interface Props<T> {
  label: string;
  rows: readonly T[];
  columns: (Column<T> | false)[];
  keyOf?: (row: T) => string | number;
  empty?: ReactNode;
}

const rowsOfAPage = 50;

export function Pager(props: { back?: () => void; on?: () => void; children?: ReactNode }) {
  if (!props.back && !props.on) return null;
  return (
    <div className="pager">
      <span className="hint">{props.children}</span>
      <Button variant="default" size="xs" disabled={!props.back} onClick={props.back}>
        {t("Previous", "上一页")}
      </Button>
      <Button variant="default" size="xs" disabled={!props.on} onClick={props.on}>
        {t("Next", "下一页")}
      </Button>
    </div>
  );
}

function classOf<T>({ title, numeric, minor }: Column<T>): string {
  return [!title && "buttons", numeric && "numeric", minor && "minor"].filter(Boolean).join(" ");
}

export function Table<T>({ label, rows, columns: given, keyOf, empty }: Props<T>) {
  const [asked, setPage] = useState(0);
  if (rows.length === 0) return empty;
  const columns = given.filter((column) => column !== false);
  const page = Math.min(asked, Math.floor((rows.length - 1) / rowsOfAPage));
  const first = page * rowsOfAPage;
  const shown = rows.slice(first, first + rowsOfAPage);
  const last = first + shown.length;
  return (
    <>
      <div className="table" tabIndex={0} role="group" aria-label={label}>
        <table aria-label={label}>
          <thead>
            <tr>
              {columns.map((column, i) => (
                <th key={i} scope="col" className={classOf(column)}>
                  {column.title ?? <span className="unseen">{t("Actions", "操作")}</span>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, place) => (
              <tr key={keyOf ? keyOf(row) : first + place}>
                {columns.map((column, i) => (
                  <td key={i} className={classOf(column)}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Pager
        back={page > 0 ? () => setPage(page - 1) : undefined}
        on={last < rows.length ? () => setPage(page + 1) : undefined}
      >
        {number(first + 1)}–{number(last)} / {number(rows.length)}
      </Pager>
    </>
  );
}
