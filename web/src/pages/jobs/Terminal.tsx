import "@xterm/xterm/css/xterm.css";
import "./screens.css";

import { Button, Checkbox } from "@mantine/core";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal as Emulator } from "@xterm/xterm";
import { SquareTerminal } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { get, path } from "../../api/client";
import type { Job } from "../../api/jobs";
import { isRefusal } from "../../api/live";
import { t } from "../../lib/language";
import { styleNonce } from "../../lib/nonce";
import { Notice } from "../../ui/Notice";
import { Empty, Panel } from "../../ui/page";
import { useMember } from "./member";
import { openStream } from "./stream";
import type { Ending } from "./stream";

/**
 * The emulator makes style elements and style attributes, and knows nothing of nonces. So the
 * first are given ours, and the second are set in the way that the content policy allows.
 */
function allowEmulatorStyles(): () => void {
  const create = document.createElement.bind(document);
  document.createElement = (tag: string, options?: ElementCreationOptions) => {
    const element = create(tag, options);
    if (tag === "style") element.nonce = styleNonce;
    if (tag !== "span") return element;
    const set = element.setAttribute.bind(element);
    element.setAttribute = (name, value) =>
      name === "style" ? void (element.style.cssText = value) : set(name, value);
    return element;
  };
  return () => Reflect.deleteProperty(document, "createElement");
}

const retryMs = 2000;

function endingText(how: Ending, hadOpened: boolean): string {
  if ("refused" in how) return how.refused;
  if ("exit" in how) return t("The shell has ended.", "终端会话已结束。");
  return hadOpened
    ? t("The connection was cut. Connecting again…", "连接已断开，正在重新连接…")
    : t(
        "It could not be opened. You can have eight terminals at once.",
        "无法打开终端。每人最多同时打开八个。",
      );
}

function Screen({ job, rank, spoken }: { job: string; rank: number; spoken: boolean }) {
  const box = useRef<HTMLDivElement>(null);
  const emulator = useRef<Emulator>(null);
  const [tries, setTries] = useState(0);
  const [over, setOver] = useState<string | null>(null);

  useEffect(() => {
    const disallow = allowEmulatorStyles();
    const screen = (emulator.current = new Emulator({
      fontFamily: getComputedStyle(document.body).getPropertyValue(
        "--mantine-font-family-monospace",
      ),
      fontSize: 13,
      scrollback: 5000,
      minimumContrastRatio: 4.5,
      theme: { background: "#0f1219", foreground: "#d9dde6" },
    }));
    const fitting = new FitAddon();
    screen.loadAddon(fitting);
    screen.open(box.current!);
    // Tab belongs to the shell, so this is the keyboard's way out.
    screen.attachCustomKeyEventHandler((key) => !(key.key === "Tab" && key.shiftKey));
    fitting.fit();
    const resizing = new ResizeObserver(([entry]) => entry!.contentRect.width > 0 && fitting.fit());
    resizing.observe(box.current!);
    return () => {
      resizing.disconnect();
      screen.dispose();
      disallow();
    };
  }, []);

  useEffect(() => {
    emulator.current!.options.screenReaderMode = spoken;
  }, [spoken]);

  useEffect(() => {
    const screen = emulator.current!;
    let stream: ReturnType<typeof openStream> | undefined;
    let left = false;
    let opened = false;
    let retry: number | undefined;
    const end = (words: string, mayPass: boolean) => {
      if (left) return;
      setOver(words);
      if (mayPass) retry = window.setTimeout(() => setTries(tries + 1), retryMs);
    };
    const connect = () => {
      if (left) return;
      const size = { rank, rows: screen.rows, columns: screen.cols };
      stream = openStream(path`/jobs/${job}/terminal`, size, {
        opened: () => {
          opened = true;
          setOver(null);
          screen.focus();
        },
        output: (bytes, taken) => screen.write(bytes, taken),
        ended: (how) => end(endingText(how, opened), opened && "cut" in how),
      });
    };
    // A browser does not tell why a WebSocket was refused, so that is asked first.
    get(path`/jobs/${job}/entrance`, { rank }).then(connect, (error: Error) =>
      end(error.message, !isRefusal(error)),
    );
    const listeners = [
      screen.onData((typed) => stream?.type(typed)),
      screen.onBinary((bytes) => stream?.type(Uint8Array.from(bytes, (c) => c.charCodeAt(0)))),
      screen.onResize(({ rows, cols }) => stream?.resize(rows, cols)),
    ];
    return () => {
      left = true;
      clearTimeout(retry);
      listeners.forEach((listener) => listener.dispose());
      stream?.close();
    };
  }, [job, rank, tries]);

  const again = () => {
    setOver(null);
    setTries(tries + 1);
  };
  return (
    <>
      {over && (
        <Notice tone="wait">
          <div className="panel-head">
            {over}
            <Button size="compact-sm" onClick={again}>
              {t("Connect again", "重新连接")}
            </Button>
          </div>
        </Notice>
      )}
      <div className="screen terminal-frame">
        <div ref={box} />
      </div>
    </>
  );
}

export default function Terminal({ job }: { job: Job }) {
  const { rank, choosers } = useMember(job, false);
  const [spoken, setSpoken] = useState(false);
  if (job.state !== "running") {
    return (
      <Panel>
        <Empty icon={SquareTerminal} title={t("The job is not running", "作业未在运行")}>
          {t(
            "While it runs, you get a shell here with its cards and its files.",
            "作业运行期间，可在这里打开终端，使用它的显卡和文件。",
          )}
        </Empty>
      </Panel>
    );
  }
  return (
    <Panel>
      <div className="panel-head">
        <span className="hint">
          {t(
            "Shift+Tab leaves the terminal. A shell opened here ends when you leave this job's page.",
            "按 Shift+Tab 可移出终端。离开此作业的页面后，这里打开的 shell 会结束。",
          )}
        </span>
        <div className="row">
          <Checkbox
            label={t("For a screen reader", "读屏模式")}
            checked={spoken}
            onChange={({ target }) => setSpoken(target.checked)}
          />
          {choosers}
        </div>
      </div>
      <Screen key={rank} job={job.id} rank={rank} spoken={spoken} />
    </Panel>
  );
}
