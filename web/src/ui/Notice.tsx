import { CircleAlert, CircleCheck, Clock, Info } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "../lib/words";

const icons = { bad: CircleAlert, wait: Clock, good: CircleCheck, busy: Info, quiet: Info };

export function Notice(props: { tone: Tone; title?: string; children?: ReactNode }) {
  const Icon = icons[props.tone];
  return (
    <div className="notice" data-tone={props.tone} role={props.tone === "bad" ? "alert" : "status"}>
      <Icon size={18} aria-hidden />
      <div>
        {props.title && <strong>{props.title}</strong>}
        {props.children && <div>{props.children}</div>}
      </div>
    </div>
  );
}
