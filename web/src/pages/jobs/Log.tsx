import "./screens.css";

import { Button, TextInput } from "@mantine/core";
import { ArrowDownToLine, Download, ScrollText, Search } from "lucide-react";
import { useLayoutEffect, useRef, useState } from "react";
import type { ReactNode } from "react";
import { flushSync } from "react-dom";
import { ApiError, keyedUrl, path } from "../../api/client";
import type { Query } from "../../api/client";
import type { Job } from "../../api/jobs";
import { counted, size } from "../../lib/format";
import { t } from "../../lib/language";
import { useForm } from "../../ui/form";
import { Empty, Loaded, Panel } from "../../ui/page";
import { findLine, useLines, useTail } from "./logLines";
import type { LogLines } from "./logLines";
import { useMember } from "./member";

const lineHeight = 20; // as in screens.css
/** Browsers allow no element to be much taller. Beyond it, a pixel of scrolling passes more text. */
const tallest = 15_000_000;

interface ViewProps {
  route: string;
  member: Query;
  tail: LogLines;
  controls: ReactNode;
}

function View({ route, member, tail, controls }: ViewProps) {
  const screen = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(0);
  /** Of the top of the view, in the whole text. Null while the end is followed. */
  const [position, setPosition] = useState<number | null>(null);
  const [found, setFound] = useState<number | null>(null);
  const search = useForm({ text: "" });

  const whole = tail.total * lineHeight;
  const range = Math.max(0, whole - height);
  const scale = whole > tallest ? range / (tallest - height) : 1;
  const top = Math.min(position ?? range, range);
  const first = Math.floor(top / lineHeight);
  const count = Math.min(Math.ceil(height / lineHeight) + 1, tail.total - first);
  const lineAt = useLines(route, member, tail, first, first + count);

  useLayoutEffect(() => {
    const resizing = new ResizeObserver(([entry]) => setHeight(entry!.contentRect.height));
    resizing.observe(screen.current!);
    return () => resizing.disconnect();
  }, []);
  // It keeps its place while the log grows, and goes where it is sent.
  useLayoutEffect(() => {
    const element = screen.current!;
    if (Math.abs(element.scrollTop - top / scale) > 2) element.scrollTop = top / scale;
  }, [top, scale]);

  const onScroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = screen.current!;
    if (Math.abs(scrollTop - top / scale) < 1) return;
    flushSync(() =>
      setPosition(scrollTop > scrollHeight - clientHeight - 3 ? null : scrollTop * scale),
    );
  };
  const find = async ({ text }: { text: string }) => {
    if (!text) return;
    const line = await findLine(route, member, text, found === null ? 0 : found + 1);
    setFound(line);
    if (line === null) throw new ApiError(404, t("No line has this.", "没有找到。"), "text");
    setPosition(Math.max(0, line * lineHeight - height / 3));
  };

  const gutter = `${String(tail.total).length + 2}ch`;
  return (
    <>
      <div className="panel-head">
        <form onSubmit={search.submit(find)} onChange={() => setFound(null)}>
          <TextInput
            type="search"
            aria-label={t("Find in the log", "在日志中查找")}
            placeholder={t("Find, then Enter for the next", "查找，回车到下一处")}
            leftSection={<Search size={15} aria-hidden />}
            w={250}
            {...search.text("text")}
          />
        </form>
        <div className="row">
          <span className="hint">
            {counted(tail.total, "line", "行")} · {size(tail.bytes)}
          </span>
          {controls}
        </div>
      </div>
      {search.problem}
      <div className="log-frame">
        <div
          ref={screen}
          className="screen log"
          tabIndex={0}
          role="group"
          aria-label={t("Log", "日志")}
          onScroll={onScroll}
        >
          <div style={{ height: Math.min(whole, tallest) }}>
            <div className="log-window" style={{ height: Math.min(height, whole) }}>
              <div style={{ marginTop: first * lineHeight - top }}>
                {Array.from({ length: count }, (_, i) => first + i).map((line) => (
                  <div key={line} className={line === found ? "log-line found" : "log-line"}>
                    <span aria-hidden style={{ width: gutter }} data-number={line + 1} />
                    {lineAt(line)}
                  </div>
                ))}
              </div>
            </div>
          </div>
        </div>
        {position !== null && range > 0 && (
          <Button
            size="xs"
            leftSection={<ArrowDownToLine size={14} />}
            onClick={() => setPosition(null)}
          >
            {t("Follow the end", "跟随末尾")}
          </Button>
        )}
      </div>
    </>
  );
}

function MemberLog({ job, member, choosers }: { job: Job; member: Query; choosers: ReactNode }) {
  const route = path`/jobs/${job.id}/log-lines`;
  const controls = (
    <>
      {choosers}
      <Button
        component="a"
        href={keyedUrl(path`/jobs/${job.id}/logs`, member)}
        download={`job-${job.id}.log`}
        variant="default"
        leftSection={<Download size={16} />}
      >
        {t("Download", "下载")}
      </Button>
    </>
  );
  const silence = (
    <Empty
      icon={ScrollText}
      title={t("It has printed nothing", "作业没有任何输出")}
      action={choosers}
    />
  );
  return (
    <Loaded of={useTail(route, member, job.finished !== null)}>
      {(tail) =>
        tail.total ? (
          <View route={route} member={member} tail={tail} controls={controls} />
        ) : (
          silence
        )
      }
    </Loaded>
  );
}

export function Log({ job }: { job: Job }) {
  const { attempt, rank, choosers } = useMember(job);
  return (
    <Panel>
      {attempt ? (
        <MemberLog
          key={`${attempt} ${rank}`}
          job={job}
          member={{ attempt, rank }}
          choosers={choosers}
        />
      ) : (
        <Empty icon={ScrollText} title={t("It has not run", "作业尚未运行")}>
          {!job.finished &&
            t("Its log appears here as soon as it starts.", "作业开始后，日志会实时显示在这里。")}
        </Empty>
      )}
    </Panel>
  );
}
