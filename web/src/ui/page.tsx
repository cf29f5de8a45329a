// What pages are laid out with.
import { Loader } from "@mantine/core";
import type { LucideIcon } from "lucide-react";
import { useEffect, useId } from "react";
import type { ReactNode } from "react";
import { Link, NavLink } from "react-router";
import { isRefusal } from "../api/live";
import type { Live } from "../api/live";
import { t } from "../lib/language";
import { Notice } from "./Notice";

export type Tab = [to: string, label: string] | false;

interface PageProps {
  title: string;
  above?: [to: string, label: string];
  badges?: ReactNode;
  actions?: ReactNode;
  tabs?: Tab[];
  children: ReactNode;
}

export function Page({ title, above, badges, actions, tabs, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · gpuyard`;
  }, [title]);
  return (
    <div className="page">
      <div className="page-head">
        <div>
          {above && (
            <Link className="above" to={above[0]}>
              ← {above[1]}
            </Link>
          )}
          <div className="row">
            <h1>{title}</h1>
            {badges}
          </div>
        </div>
        <div className="row">{actions}</div>
      </div>
      {tabs && (
        <nav className="tabs" aria-label={t("Sections", "分区")}>
          {tabs.map(
            (tab) =>
              tab && (
                <NavLink key={tab[0]} to={tab[0]} end>
                  {tab[1]}
                </NavLink>
              ),
          )}
        </nav>
      )}
      {children}
    </div>
  );
}

interface PanelProps {
  title?: string;
  hint?: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function Panel({ title, hint, actions, children }: PanelProps) {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={title && id}>
      {(title || actions) && (
        <div className="panel-head">
          {title && (
            <div>
              <h2 id={id}>{title}</h2>
              {hint && <p className="hint">{hint}</p>}
            </div>
          )}
          {actions && <div className="row">{actions}</div>}
        </div>
      )}
      {children}
    </section>
  );
}

export function Waiting() {
  return (
    <div className="waiting" role="status" aria-label={t("Loading", "加载中")}>
      <Loader size="sm" />
    </div>
  );
}

/** What was read stays in view while the server is away. */
export function Loaded<T>({ of, children }: { of: Live<T>; children: (data: T) => ReactNode }) {
  if (of.data !== undefined && !isRefusal(of.error)) return children(of.data);
  return of.error ? <Notice tone="bad">{of.error.message}</Notice> : <Waiting />;
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className="empty">
      <Icon size={28} aria-hidden />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}
