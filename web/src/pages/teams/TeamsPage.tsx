import { useAccount } from "../../api/account";
import { useList } from "../../api/live";
import type { Balance, Grant, Team } from "../../api/pool";
import { amounts, number, sum } from "../../lib/format";
import { t } from "../../lib/language";
import { Loaded, Page, Panel } from "../../ui/page";
import { Aside, LinkTo, Meter } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { EditTeam } from "./EditTeam";
import { Grants } from "./grants";

export function total(team: Team, of: keyof Balance): number {
  return sum(Object.values(team.cards), (balance) => balance[of]);
}

function quotaOf({ cards }: Team): string {
  const owned = Object.entries(cards).filter(([, { quota }]) => quota > 0);
  return amounts(Object.fromEntries(owned.map(([key, { quota }]) => [key, quota])));
}

export function TeamsPage() {
  const { admin, teams: own } = useAccount();
  const teams = useList<Team>("/teams");
  const requests = useList<Grant>("/grants").data?.filter((grant) => grant.state === "requested");
  const mine = (team: Team) => Number(own.includes(team.name));
  return (
    <Page title={t("Teams", "团队")} actions={admin && <EditTeam />}>
      {requests && requests.length > 0 && (
        <Panel title={t("Requests that await an answer", "待审批的申请")}>
          <Grants grants={requests} withTeam />
        </Panel>
      )}
      <Panel>
        <Loaded of={teams}>
          {(all) => (
            <Table
              label={t("Teams", "团队")}
              rows={all.toSorted((one, other) => mine(other) - mine(one))}
              keyOf={(team) => team.name}
              columns={[
                {
                  title: t("Team", "团队"),
                  cell: (team) => (
                    <>
                      <LinkTo in="teams" name={team.name} />
                      <Aside>{team.department}</Aside>
                    </>
                  ),
                },
                { title: t("Quota", "配额"), cell: quotaOf, minor: true },
                {
                  title: t("In use", "使用中"),
                  numeric: true,
                  cell: (team) => (
                    <>
                      {number(total(team, "used"))} / {number(total(team, "quota"))}
                      <Meter part={total(team, "used")} whole={total(team, "quota")} />
                    </>
                  ),
                },
                {
                  title: t("Lent", "借出"),
                  cell: (team) => number(total(team, "lent")),
                  numeric: true,
                },
                {
                  title: t("Borrowed", "借入"),
                  cell: (team) => number(total(team, "borrowed")),
                  numeric: true,
                },
                {
                  title: t("Queued jobs", "排队作业"),
                  cell: (team) => number(team.queued),
                  numeric: true,
                  minor: true,
                },
              ]}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
