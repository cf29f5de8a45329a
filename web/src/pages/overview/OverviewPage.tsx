import { Link } from "react-router";
import { useAccount } from "../../api/account";
import type { JobLine } from "../../api/jobs";
import { useList, usePage } from "../../api/live";
import { useOverview } from "../../api/pool";
import type { Overview, UsageRow } from "../../api/pool";
import { counts, History } from "../../charts/History";
import { cardsText, counted, monthStart, number, sum } from "../../lib/format";
import { t } from "../../lib/language";
import { said } from "../../lib/phrases";
import { Notice } from "../../ui/Notice";
import { Loaded, Page, Panel } from "../../ui/page";
import { Aside, LinkTo, Meter, Stat } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { useFiringAlerts } from "../alerts/AlertsPage";
import { NewJobButton } from "../jobs/JobsPage";
import { CardMap } from "./CardMap";
import { FirstSteps } from "./FirstSteps";

function Spend() {
  const { money, seesAll } = useAccount();
  const rows = useList<UsageRow>(
    "/usage",
    { by: "cluster", from: monthStart() },
    { every: 300 },
  ).data;
  const spentOn = (simulated: boolean) =>
    sum(rows ?? [], (row) => (row.simulated === simulated ? Number(row.cost) : 0));
  // The two are never added up.
  const simulated = spentOn(false) === 0 && spentOn(true) > 0;
  const whose = seesAll
    ? t("the whole pool", "整个算力池")
    : t("you and your teams", "你和你的团队");
  return (
    <Stat
      label={t("Spent this month", "本月花费")}
      value={money(rows && spentOn(simulated))}
      note={simulated ? t("on simulated cards", "模拟卡") : whose}
    />
  );
}

function Figures({ overview: { nodes, capacity, jobs } }: { overview: Overview }) {
  const offline = nodes.filter((node) => node.state === "offline").length;
  const { free, cards } = capacity.total;
  return (
    <div className="stats">
      <Stat
        label={t("Free cards", "空闲卡")}
        value={number(free)}
        note={t(`of ${number(cards)}`, `共 ${number(cards)} 张`)}
      />
      <Stat
        label={t("Running jobs", "运行中作业")}
        value={number((jobs.running ?? 0) + (jobs.starting ?? 0) + (jobs.stopping ?? 0))}
        note={t(`${number(jobs.queued ?? 0)} queued`, `${number(jobs.queued ?? 0)} 个排队中`)}
      />
      <Stat
        label={t("Nodes online", "在线节点")}
        value={number(nodes.length - offline)}
        note={
          offline
            ? t(`${number(offline)} offline`, `${number(offline)} 台离线`)
            : t("none offline", "无离线节点")
        }
      />
      <Spend />
    </div>
  );
}

function Capacity({ models }: Overview["capacity"]) {
  return (
    <Panel
      title={t("Free and usable cards", "空闲与可用的卡")}
      hint={t(
        "Of the free ones, how many could go to jobs of 1, 2, 4 or 8 cards.",
        "空闲卡中，有多少可供 1、2、4、8 卡的作业使用。",
      )}
    >
      <Table
        label={t("Cards by model", "各型号的卡")}
        rows={Object.entries(models)}
        empty={<p className="hint">{t("No node offers a card.", "暂无节点提供显卡。")}</p>}
        columns={[
          { title: t("Model", "型号"), cell: ([model]) => model },
          {
            title: t("Free", "空闲"),
            numeric: true,
            cell: ([, { free, cards }]) => (
              <>
                {number(free)} / {number(cards)}
                <Meter part={free} whole={cards} />
              </>
            ),
          },
          ...["1", "2", "4", "8"].map((size) => ({
            title: `×${size}`,
            numeric: true,
            cell: ([, room]: [string, Overview["capacity"]["total"]]) =>
              number(room.usable[size] ?? 0),
          })),
        ]}
      />
    </Panel>
  );
}

function Queue({ length }: { length: number }) {
  const waiting = usePage<JobLine>("/job-lines", { state: "queued", newest: true, limit: 5 });
  const none = length
    ? t("None of them is yours or your teams'.", "其中没有你或你团队的作业。")
    : t("Nothing is waiting.", "没有作业在排队。");
  return (
    <Panel
      title={t("Queue", "队列")}
      hint={
        length
          ? t(`${counted(length, "job", "")} waiting.`, `${number(length)} 个作业在排队。`)
          : undefined
      }
      actions={length > 0 && <Link to="/jobs?state=queued">{t("See all", "查看全部")}</Link>}
    >
      <Loaded of={waiting}>
        {({ items }) => (
          <Table
            label={t("Waiting jobs", "排队中的作业")}
            rows={items}
            keyOf={(job) => job.id}
            empty={<p className="hint">{none}</p>}
            columns={[
              {
                title: t("Job", "作业"),
                cell: (job) => (
                  <>
                    <LinkTo in="jobs" name={job.id}>
                      {job.name}
                    </LinkTo>
                    <Aside>{said(job.reason)}</Aside>
                  </>
                ),
              },
              { title: t("Team", "团队"), cell: (job) => job.team, minor: true },
              { title: t("Cards", "卡"), cell: (job) => cardsText(job.gpus), numeric: true },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Alarm() {
  const [first, ...others] = useFiringAlerts();
  if (!first) return null;
  const more = t(`${others.length} more`, `另有 ${others.length} 条`);
  return (
    <Notice tone={first.severity === "critical" ? "bad" : "wait"}>
      {first.summary} · <Link to="/alerts">{others.length ? more : t("Details", "详情")}</Link>
    </Notice>
  );
}

function PasswordHint() {
  if (useAccount().has_password) return null;
  return (
    <Notice tone="busy">
      {t("You signed in by a link, which works only once. ", "你通过一次性链接登录。")}
      <Link to="/account">{t("Set a password for next time.", "请设置密码，方便下次登录。")}</Link>
    </Notice>
  );
}

export function OverviewPage() {
  const overview = useOverview();
  const empty = overview.data?.nodes.length === 0;
  return (
    <Page title={t("Overview", "总览")} actions={!empty && <NewJobButton />}>
      <Alarm />
      <PasswordHint />
      {empty ? (
        <FirstSteps />
      ) : (
        <>
          <Loaded of={overview}>
            {(pool) => (
              <>
                <Figures overview={pool} />
                <CardMap nodes={pool.nodes} />
              </>
            )}
          </Loaded>
          <div className="halves">
            {overview.data && <Capacity {...overview.data.capacity} />}
            <Queue length={overview.data?.jobs.queued ?? 0} />
          </div>
          <History
            title={t("Over time", "变化趋势")}
            route="/history"
            charts={[
              {
                ...counts,
                title: t("Cards", "卡"),
                measures: { used: t("In use", "使用中"), free: t("Free", "空闲") },
              },
              {
                ...counts,
                title: t("Jobs", "作业"),
                measures: { running: t("Running", "运行中"), queued: t("Queued", "排队中") },
              },
            ]}
          />
        </>
      )}
    </Page>
  );
}
