import { NativeSelect, TextInput } from "@mantine/core";
import { CircleCheck } from "lucide-react";
import { useAccount } from "../../api/account";
import { path, send } from "../../api/client";
import { useList } from "../../api/live";
import type { Alert } from "../../api/pool";
import { moment } from "../../lib/format";
import { language, t } from "../../lib/language";
import { filled } from "../../lib/typed";
import { choices, word } from "../../lib/words";
import { useSection } from "../../shell/sections";
import { Confirm, DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Aside, LinkTo, State } from "../../ui/parts";
import { Table } from "../../ui/Table";

interface Silence {
  id: string | number;
  kind: string | null;
  cluster: string | null;
  node: string | null;
  until: number;
  note: string | null;
  created_by: string;
}

/** Those that are not silenced, the gravest first. None for a role that may not see them. */
export function useFiringAlerts(): Alert[] {
  const { data = [] } = useList<Alert>(
    "/alerts",
    { language: language() },
    { every: 5, enabled: useAccount().seesAll },
  );
  const grave = (alert: Alert) => Number(alert.severity === "critical");
  return data
    .filter((alert) => alert.silenced_by == null)
    .sort((one, other) => grave(other) - grave(one));
}

function SilenceForm({ alert }: { alert?: Alert }) {
  const form = useForm({
    kind: alert?.kind ?? "",
    node: alert?.node ?? "",
    cluster: "",
    for: "2h",
    note: "",
  });
  const kinds = [
    "card_failed",
    "card_hot",
    "card_warning",
    "node_lost",
    "disk_full",
    "receiver_failing",
  ];
  const any = t("Any", "不限");
  return (
    <DialogForm
      form={form}
      verb={t("Silence", "静默")}
      act={(values) => send("POST", "/silences", filled(values))}
    >
      <p>
        {t("Alerts that match are still listed, but not sent.", "匹配的告警仍会列出，但不再发送。")}
      </p>
      <div className="fields">
        <NativeSelect
          label={t("Kind", "类型")}
          data={[{ value: "", label: any }, ...choices(kinds)]}
          {...form.text("kind")}
        />
        <TextInput label={t("For how long", "持续时间")} {...form.text("for")} />
        <TextInput label={t("Node", "节点")} placeholder={any} {...form.text("node")} />
        <TextInput label={t("Cluster", "集群")} placeholder={any} {...form.text("cluster")} />
      </div>
      <TextInput label={t("Note", "备注")} {...form.text("note")} />
    </DialogForm>
  );
}

function Alerts({ alerts }: { alerts: Alert[] }) {
  const { admin } = useAccount();
  const stateOf = (alert: Alert) =>
    alert.cleared_at ? "cleared" : alert.silenced_by == null ? alert.severity : "silenced";
  return (
    <Table
      label={t("Alerts", "告警")}
      rows={alerts}
      keyOf={(alert) => alert.id}
      empty={
        <Empty icon={CircleCheck} title={t("All is well", "一切正常")}>
          {t(
            "Failed cards, lost nodes, heat and full disks show here.",
            "显卡故障、节点失联、过热和磁盘已满都会显示在这里。",
          )}
        </Empty>
      }
      columns={[
        { title: t("State", "状态"), cell: (alert) => <State of={stateOf(alert)} /> },
        {
          title: t("What", "内容"),
          cell: (alert) => (
            <>
              {word(alert.kind)}
              <Aside>{alert.summary}</Aside>
            </>
          ),
        },
        {
          title: t("Node", "节点"),
          cell: ({ node }) => node && <LinkTo in="nodes" name={node} />,
          minor: true,
        },
        {
          title: t("Since", "时间"),
          minor: true,
          cell: ({ since, cleared_at }) =>
            moment(since) + (cleared_at ? ` – ${moment(cleared_at)}` : ""),
        },
        admin && {
          cell: (alert) =>
            stateOf(alert) === alert.severity && (
              <Opener small label={t("Silence", "静默")}>
                <SilenceForm alert={alert} />
              </Opener>
            ),
        },
      ]}
    />
  );
}

function Silences({ silences }: { silences: Silence[] }) {
  const { admin } = useAccount();
  const scopeOf = ({ kind, cluster, node }: Silence) =>
    [kind && word(kind), cluster, node].filter(Boolean).join(" · ") || t("Every alert", "全部告警");
  return (
    <Panel title={t("Silences", "静默规则")}>
      <Table
        label={t("Silences", "静默规则")}
        rows={silences}
        keyOf={(silence) => silence.id}
        columns={[
          {
            title: t("Of", "范围"),
            cell: (silence) => (
              <>
                {scopeOf(silence)}
                <Aside>{silence.note}</Aside>
              </>
            ),
          },
          { title: t("Until", "截止"), cell: (silence) => moment(silence.until) },
          { title: t("By", "创建者"), cell: (silence) => silence.created_by, minor: true },
          admin && {
            cell: (silence) => (
              <Confirm
                small
                label={t("End", "结束")}
                act={() => send("DELETE", path`/silences/${silence.id}`)}
              >
                {t("These are sent again: ", "将恢复发送：") + scopeOf(silence)}
              </Confirm>
            ),
          },
        ]}
      />
    </Panel>
  );
}

export function AlertsPage() {
  const { admin } = useAccount();
  const alerts = useList<Alert>("/alerts", { all: true, language: language() });
  const { data: silences = [] } = useList<Silence>("/silences");
  const cleared = alerts.data?.filter((alert) => alert.cleared_at) ?? [];
  const silence = (
    <Opener label={t("New silence", "新建静默")} variant="default">
      <SilenceForm />
    </Opener>
  );
  return (
    <Page {...useSection()} actions={admin && silence}>
      <Panel>
        <Loaded of={alerts}>
          {(all) => <Alerts alerts={all.filter((alert) => !alert.cleared_at)} />}
        </Loaded>
      </Panel>
      {silences.length > 0 && <Silences silences={silences} />}
      {cleared.length > 0 && (
        <Panel title={t("Cleared lately", "近期已恢复")}>
          <Alerts alerts={cleared} />
        </Panel>
      )}
    </Page>
  );
}
