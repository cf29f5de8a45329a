// `gpuyard apply`, for whatever has no form of its own.
import { Button, Textarea } from "@mantine/core";
import { useState } from "react";
import { ApiError } from "../../api/client";
import { applyText } from "../../api/documents";
import type { Applied } from "../../api/documents";
import { t } from "../../lib/language";
import { useSection } from "../../shell/sections";
import { useForm } from "../../ui/form";
import { Notice } from "../../ui/Notice";
import { Page, Panel } from "../../ui/page";
import { Snippet, State } from "../../ui/parts";

function atTheText(error: unknown): never {
  if (!(error instanceof ApiError) || error.status === 0) throw error;
  const place = [error.line && t(`line ${error.line}`, `第 ${error.line} 行`), error.field];
  throw new ApiError(error.status, [...place, error.message].filter(Boolean).join(": "), "text");
}

export function DocumentsPage() {
  const form = useForm({ text: "" });
  const [last, setLast] = useState<{ text: string; applied: Applied; done: boolean } | null>(null);
  const { text } = form.values;
  const shown = last?.text === text ? last : null;
  const previewed = shown !== null && !shown.done;
  const take = async () => {
    const applied = await applyText(text, !previewed).catch(atTheText);
    setLast({ text, applied, done: previewed });
  };
  return (
    <Page {...useSection()}>
      <Panel>
        <form className="stack" onSubmit={form.submit(take)}>
          <Textarea
            className="code"
            label={t("Documents", "配置文档")}
            description={t(
              "They are taken whole or not at all. Each replaces the one of its name, and nothing is deleted.",
              "要么全部生效，要么全不生效。每个文档会替换同名配置，不会删除任何内容。",
            )}
            placeholder={"kind: Team\nname: vision\nquota: {A100: 8}"}
            rows={12}
            resize="vertical"
            spellCheck={false}
            {...form.text("text")}
          />
          {form.problem}
          <div className="row">
            <Button type="submit" loading={form.busy}>
              {previewed ? t("Apply", "应用") : t("Show what would change", "预览变更")}
            </Button>
          </div>
        </form>
      </Panel>
      {shown && (
        <Panel
          title={shown.done ? t("Applied", "已应用") : t("What would change", "将要发生的变更")}
        >
          {shown.applied.warnings.length > 0 && (
            <Notice tone="wait">{shown.applied.warnings.join("\n")}</Notice>
          )}
          {shown.applied.settings.map(({ kind, name, effect, difference }) => (
            <div key={kind + name} className="cluster">
              <div className="row">
                {kind} {name} <State of={effect} />
              </div>
              {difference.length > 0 && <Snippet>{difference.join("\n")}</Snippet>}
            </div>
          ))}
          {shown.applied.jobs.map(({ name }, i) => (
            <div key={i} className="row">
              Job {name} <State of="created" />
            </div>
          ))}
        </Panel>
      )}
    </Page>
  );
}
