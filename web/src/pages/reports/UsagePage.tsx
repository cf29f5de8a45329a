import { NativeSelect, TextInput } from "@mantine/core";
import { Wallet } from "lucide-react";
import { monthStart } from "../../lib/format";
import { t } from "../../lib/language";
import { TeamFilter, useParameter } from "../../ui/filters";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Exports, isEmpty, ReportView, useReport } from "./Report";

/** Of a local day, as a date field writes it. */
function dayText(seconds: number): string {
  return new Date(seconds * 1000).toLocaleDateString("sv");
}

function midnight(day: string, daysOn = 0): number | null {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysOn);
  // A year that is still being typed is no date yet.
  return date.getFullYear() >= 1970 ? date.getTime() / 1000 : null;
}

export function UsagePage() {
  const [from, setFrom] = useParameter("from", dayText(monthStart()));
  const [to, setTo] = useParameter("to", dayText(monthStart(1) - 1));
  const [by, setBy] = useParameter("by", "team");
  const [team, setTeam] = useParameter("team");
  const route = "/reports/usage";
  const [first, last] = from && to && from > to ? [to, from] : [from, to];
  const query = { from: midnight(first), to: midnight(last, 1), by, team };
  return (
    <Page
      title={t("Usage and cost", "用量与费用")}
      actions={<Exports route={route} query={query} />}
    >
      <div className="row">
        <TextInput
          type="date"
          aria-label={t("First day", "起始日期")}
          defaultValue={from}
          onChange={({ target }) => setFrom(target.value)}
        />
        <TextInput
          type="date"
          aria-label={t("Last day", "结束日期")}
          defaultValue={to}
          onChange={({ target }) => setTo(target.value)}
        />
        <NativeSelect
          aria-label={t("Group by", "分组方式")}
          data={[
            { value: "team", label: t("By team", "按团队") },
            { value: "user", label: t("By user", "按用户") },
            { value: "model", label: t("By model", "按型号") },
            { value: "cluster", label: t("By cluster", "按集群") },
            { value: "team,user,model", label: t("By team, user and model", "按团队、用户和型号") },
          ]}
          value={by}
          onChange={({ target }) => setBy(target.value)}
        />
        <TeamFilter value={team} onChange={setTeam} />
      </div>
      <Loaded of={useReport(route, query, 60)}>
        {(report) =>
          isEmpty(report) ? (
            <Panel>
              <Empty icon={Wallet} title={t("Nothing was used in this period", "该时段没有用量")}>
                {t(
                  "Cards are billed by the second, from when a job starts.",
                  "显卡自作业开始起按秒计费。",
                )}
              </Empty>
            </Panel>
          ) : (
            <>
              <ReportView report={report} />
              <p className="hint">{report.notes.join(" ")}</p>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
