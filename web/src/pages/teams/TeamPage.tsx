import { Link } from "react-router";
import { useAccount } from "../../api/account";
import { path } from "../../api/client";
import { useList, useRecord } from "../../api/live";
import type { Balance, Grant, Team } from "../../api/pool";
import { counts, History } from "../../charts/History";
import { amounts, number } from "../../lib/format";
import { t } from "../../lib/language";
import { word } from "../../lib/words";
import { useSegment } from "../../ui/filters";
import { Loaded, Page, Panel } from "../../ui/page";
import { Stat } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { EditTeam } from "./EditTeam";
import { Grants, RequestQuota } from "./grants";
import { total } from "./TeamsPage";

function Members({ team }: { team: string }) {
  const { admin } = useAccount();
  const members = useList<{ name: string; role: string }>(path`/teams/${team}/members`, undefined, {
    every: 10,
  });
  return (
    <Panel
      title={t("Members", "成员")}
      actions={admin && <Link to={path`/users?find=${team}`}>{t("Manage", "管理")}</Link>}
    >
      <Loaded of={members}>
        {(rows) => (
          <Table
            label={t("Members", "成员")}
            rows={rows}
            empty={<p className="hint">{t("Nobody is in it yet.", "还没有成员。")}</p>}
            columns={[
              { title: t("Name", "用户名"), cell: (member) => member.name },
              { title: t("Role", "角色"), cell: (member) => word(member.role) },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Requests({ team }: { team: string }) {
  return (
    <Panel title={t("Requests and grants", "申请与授权")}>
      <Loaded of={useList<Grant>("/grants", { team })}>
        {(grants) => <Grants grants={grants} />}
      </Loaded>
    </Panel>
  );
}

function Shown({ team }: { team: Team }) {
  const { admin, leads, seesAll, teams } = useAccount();
  const names = {
    quota: t("Quota", "配额"),
    used: t("In use", "使用中"),
    lent: t("Lent", "借出"),
    borrowed: t("Borrowed", "借入"),
  };
  const figures = Object.entries(names) as [keyof Balance, string][];
  const limited = Object.keys(team.limit).length > 0;
  const actions = (
    <>
      {admin && <EditTeam name={team.name} />}
      {leads(team.name) && <RequestQuota team={team.name} />}
    </>
  );
  return (
    <Page title={team.name} above={["/teams", t("Teams", "团队")]} actions={actions}>
      <div className="stats">
        {figures.map(([key, label]) => (
          <Stat key={key} label={label} value={number(total(team, key))} />
        ))}
      </div>
      <History
        title={t("Over time", "变化趋势")}
        route={path`/teams/${team.name}/history`}
        charts={[{ ...counts, title: t("Cards", "卡"), measures: names }]}
      />
      <Panel
        title={t("By model", "按型号")}
        hint={limited ? t("Limit: ", "上限：") + amounts(team.limit) : undefined}
      >
        <Table
          label={t("By model", "按型号")}
          rows={Object.entries(team.cards)}
          empty={
            <p className="hint">
              {t("It has no quota, and uses no card.", "该团队没有配额，也未使用任何卡。")}
            </p>
          }
          columns={[
            { title: t("Model", "型号"), cell: ([model]) => model },
            ...[...figures, ["common", t("Common", "公共卡")] as const].map(([key, title]) => ({
              title,
              numeric: true,
              cell: ([, balance]: [string, Balance]) => number(balance[key]),
            })),
          ]}
        />
      </Panel>
      {(seesAll || teams.includes(team.name)) && (
        <div className="split">
          <Requests team={team.name} />
          <Members team={team.name} />
        </div>
      )}
    </Page>
  );
}

export function TeamPage() {
  const team = useRecord<Team>(path`/teams/${useSegment(2)}`);
  return <Loaded of={team}>{(found) => <Shown team={found} />}</Loaded>;
}
