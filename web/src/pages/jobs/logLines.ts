// Reads a log of any size by the page, and keeps only the pages near what is being looked at.
import { useEffect, useReducer, useRef } from "react";
import { get } from "../../api/client";
import type { Query } from "../../api/client";
import { useRecord } from "../../api/live";

export interface LogLines {
  from: number;
  lines: string[];
  total: number;
  bytes: number;
  counted: boolean;
  found: number | null;
  search_on: number | null;
}

const pageLines = 500;
const mostPages = 40;
const mostAtOnce = 2;

/** The log's size and its last lines, which are always fresh. */
export function useTail(route: string, member: Query, ended: boolean) {
  return useRecord<LogLines>(
    route,
    { ...member, count: 200 },
    { every: (last) => (ended && last?.counted ? 5 : 1) },
  );
}

/** Gives a line by its number, if it has come. It fetches those from `first` to `last`. */
export function useLines(
  route: string,
  member: Query,
  tail: LogLines,
  first: number,
  last: number,
) {
  const pages = useRef(new Map<number, string[]>()).current;
  const asked = useRef(new Set<number>()).current;
  const [, redraw] = useReducer((count: number) => count + 1, 0);

  useEffect(() => {
    const here = Math.floor(first / pageLines);
    const lacks = (page: number) =>
      page >= 0 &&
      (pages.get(page)?.length ?? 0) < Math.min(pageLines, tail.from - page * pageLines);
    // While the end is followed, the tail has all that is in view.
    const wanted =
      first >= tail.from ? [] : [here, Math.floor(last / pageLines), here + 1, here - 1];
    for (const page of wanted) {
      if (!lacks(page) || asked.has(page) || asked.size >= mostAtOnce) continue;
      asked.add(page);
      get<LogLines>(route, { ...member, from: page * pageLines, count: pageLines }).then(
        ({ from, lines, total }) => {
          asked.delete(page);
          pages.set(page, lines.slice(0, total - 1 - from)); // the very last may still grow
          const byDistance = [...pages.keys()].sort(
            (a, b) => Math.abs(a - page) - Math.abs(b - page),
          );
          byDistance.slice(mostPages).forEach((far) => pages.delete(far));
          redraw();
        },
        () =>
          setTimeout(() => {
            asked.delete(page);
            redraw();
          }, 2000),
      );
    }
  });

  return (line: number): string | undefined =>
    line >= tail.from
      ? tail.lines[line - tail.from]
      : pages.get(Math.floor(line / pageLines))?.[line % pageLines];
}

/** The first line from `from` on that has the text, going round once at the end. */
export async function findLine(route: string, member: Query, text: string, from: number) {
  for (const start of new Set([from, 0])) {
    for (let at: number | null = start; at !== null;) {
      const read: LogLines = await get<LogLines>(route, {
        ...member,
        from: at,
        count: 0,
        find: text,
      });
      if (read.found !== null) return read.found;
      at = read.search_on;
    }
  }
  return null;
}
