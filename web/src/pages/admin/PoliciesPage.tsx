import { Button, NativeSelect, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";
import { useState } from "react";
import { useAccount } from "../../api/account";
import { applyText, saveDocument, useDocuments } from "../../api/documents";
import { get } from "../../api/client";
import { refresh } from "../../api/live";
import { terms } from "../../api/jobs";
import type { Term } from "../../api/jobs";
import { number } from "../../lib/format";
import { t } from "../../lib/language";
import { filled } from "../../lib/typed";
import { word } from "../../lib/words";
import { useSection } from "../../shell/sections";
import { DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Loaded, Page, Panel } from "../../ui/page";
import { Table } from "../../ui/Table";

interface Policy {
  name: string;
  /** Any other than `score` is a plain rule for comparison, and has no weights. */
  rule?: string;
  weights?: Partial<Record<Term, number>>;
}

interface Pool {
  queue: string;
  timezone: string;
  grace: string;
  keep_outputs: string;
}

function PolicyForm({ policy }: { policy?: Policy }) {
  const weights = terms.map((term) => [term, String(policy?.weights?.[term] ?? 0)]);
  const form = useForm({
    name: policy?.name ?? "",
    ...(Object.fromEntries(weights) as Record<Term, string>),
  });
  const save = ({ name, ...given }: typeof form.values) =>
    saveDocument("Policy", policy?.name, { name: name.trim(), weights: filled(given) });
  return (
    <DialogForm form={form} verb={t("Save", "保存")} act={save}>
      {!policy && <TextInput label={t("Name", "名称")} data-autofocus {...form.text("name")} />}
      <div className="fields">
        {terms.map((term) => (
          <TextInput key={term} label={word(term)} inputMode="decimal" {...form.text(term)} />
        ))}
      </div>
    </DialogForm>
  );
}

function PoolForm({ pool: { queue, timezone, grace, keep_outputs } }: { pool: Pool }) {
  const { admin } = useAccount();
  const form = useForm({ queue, timezone, grace, keep_outputs }, { live: true });
  const [saved, setSaved] = useState(false);
  const save = async () => {
    const [stored] = await get<object[]>("/documents/Pool");
    await applyText(JSON.stringify({ ...stored, ...form.typed }));
    await refresh();
    form.forget();
    setSaved(true);
  };
  return (
    <form className="stack" onSubmit={form.submit(save)}>
      <div className="fields">
        <NativeSelect
          label={t("Order of the queue", "排队顺序")}
          data={[
            { value: "fair", label: t("Fair share", "公平份额") },
            { value: "fifo", label: t("First come, first served", "先到先得") },
            { value: "shortest", label: t("Least work first", "短作业优先") },
          ]}
          disabled={!admin}
          {...form.text("queue")}
        />
        <TextInput label={t("Time zone", "时区")} readOnly={!admin} {...form.text("timezone")} />
        <TextInput
          label={t("Time for a job to stop", "作业停止宽限期")}
          readOnly={!admin}
          {...form.text("grace")}
        />
        <TextInput
          label={t("Outputs are kept for", "输出保留时间")}
          readOnly={!admin}
          {...form.text("keep_outputs")}
        />
      </div>
      {form.problem}
      {admin && (
        <div className="row">
          <Button type="submit" variant="default" loading={form.busy}>
            {t("Save", "保存")}
          </Button>
          <span className="hint" role="status">
            {saved && Object.keys(form.typed).length === 0 && t("Saved.", "已保存。")}
          </span>
        </div>
      )}
    </form>
  );
}

export function PoliciesPage() {
  const { admin } = useAccount();
  const add = (
    <Opener label={t("New policy", "新建策略")} leftSection={<Plus size={16} />}>
      <PolicyForm />
    </Opener>
  );
  return (
    <Page {...useSection()} actions={admin && add}>
      <Panel
        title={t("Where jobs go", "作业放置策略")}
        hint={t(
          "A job goes to the place with the best weighted score. The last two terms count against a place.",
          "作业会放到加权得分最高的位置，后两项为扣分项。",
        )}
      >
        <Loaded of={useDocuments<Policy>("Policy")}>
          {(policies) => (
            <Table<Policy>
              label={t("Policies", "策略")}
              rows={policies.filter(({ rule = "score" }) => rule === "score")}
              keyOf={(policy) => policy.name}
              columns={[
                {
                  title: t("Policy", "策略"),
                  cell: (policy) => <span className="unbroken">{policy.name}</span>,
                },
                ...terms.map((term) => ({
                  title: word(term),
                  numeric: true,
                  minor: true,
                  cell: (policy: Policy) => number(policy.weights?.[term] ?? 0),
                })),
                admin && {
                  cell: (policy) => (
                    <Opener
                      small
                      label={t("Edit", "编辑")}
                      title={t("Edit ", "编辑 ") + policy.name}
                    >
                      <PolicyForm policy={policy} />
                    </Opener>
                  ),
                },
              ]}
            />
          )}
        </Loaded>
      </Panel>
      <Panel title={t("The whole pool", "全局设置")}>
        <Loaded of={useDocuments<Pool>("Pool")}>
          {([pool]) => pool && <PoolForm pool={pool} />}
        </Loaded>
      </Panel>
    </Page>
  );
}
