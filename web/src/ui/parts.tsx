// Small things that pages show.
import { ActionIcon, CopyButton } from "@mantine/core";
import { Check, Copy } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { path } from "../api/client";
import { t } from "../lib/language";
import { toneOf, word } from "../lib/words";

export function State({ of }: { of: string }) {
  return (
    <span className="state" data-tone={toneOf(of)}>
      {word(of)}
    </span>
  );
}

export function Stat(props: { label: string; value: ReactNode; note?: ReactNode }) {
  return (
    <div className="stat">
      <span>{props.label}</span>
      <strong>{props.value}</strong>
      {props.note && <small>{props.note}</small>}
    </div>
  );
}

export type Fact = [label: string, value: ReactNode];

/** Those without a value are left out. */
export function Facts({ of, large }: { of: Fact[]; large?: boolean }) {
  return (
    <dl className={large ? "facts large" : "facts"}>
      {of
        .filter(([, value]) => value != null && value !== false && value !== "")
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Text to be pasted somewhere. */
export function Snippet({ children }: { children: string }) {
  return (
    <div className="snippet">
      <code>{children}</code>
      <CopyButton value={children}>
        {({ copied, copy }) => (
          <ActionIcon
            variant="default"
            onClick={copy}
            aria-label={copied ? t("Copied", "已复制") : t("Copy", "复制")}
          >
            {copied ? <Check size={15} /> : <Copy size={15} />}
          </ActionIcon>
        )}
      </CopyButton>
    </div>
  );
}

/** Goes beside the figure, so a screen reader passes over it. */
export function Meter({ part, whole }: { part: number; whole: number }) {
  return (
    <span className="meter" aria-hidden>
      <span style={{ width: `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%` }} />
    </span>
  );
}

/** A cell's second line. */
export function Aside({ children }: { children: ReactNode }) {
  return children ? <div className="aside">{children}</div> : null;
}

export function LinkTo(props: { in: string; name: string; children?: ReactNode }) {
  return <Link to={path`/${props.in}/${props.name}`}>{props.children ?? props.name}</Link>;
}

/** Fields that most people can leave alone. */
export function More({ open, children }: { open?: boolean; children: ReactNode }) {
  return (
    <details className="more" open={open}>
      <summary>{t("More options", "更多选项")}</summary>
      <div className="fields">{children}</div>
    </details>
  );
}
