import { Button, Checkbox, NativeSelect } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { ListChecks, Plus } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { useAccount } from "../../api/account";
import type { Query } from "../../api/client";
import { finishedStates, unfinishedStates } from "../../api/jobs";
import type { JobLine } from "../../api/jobs";
import { usePage } from "../../api/live";
import { cardsText, duration, moment } from "../../lib/format";
import { t } from "../../lib/language";
import { said } from "../../lib/phrases";
import { choices, word } from "../../lib/words";
import { SearchBox, TeamFilter, useParameter } from "../../ui/filters";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Aside, LinkTo, State } from "../../ui/parts";
import { Pager, Table } from "../../ui/Table";

export function NewJobButton() {
  if (!useAccount().works) return null;
  return (
    <Button component={Link} to="/submit" leftSection={<Plus size={16} />}>
      {t("New job", "新建作业")}
    </Button>
  );
}

const simulated = " (simulated)";

function JobTable({ jobs }: { jobs: JobLine[] }) {
  const { money } = useAccount();
  return (
    <Table
      label={t("Jobs", "作业")}
      rows={jobs}
      keyOf={(job) => job.id}
      columns={[
        { title: t("Id", "编号"), cell: (job) => <span className="hint unbroken">{job.id}</span> },
        {
          title: t("Name", "名称"),
          cell: (job) => (
            <>
              <LinkTo in="jobs" name={job.id}>
                {job.name}
              </LinkTo>
              {job.state !== "running" && <Aside>{said(job.reason)}</Aside>}
            </>
          ),
        },
        { title: t("State", "状态"), cell: (job) => <State of={job.state} /> },
        {
          title: t("Owner", "提交者"),
          cell: (job) => (
            <>
              {job.user}
              <Aside>{job.team}</Aside>
            </>
          ),
          minor: true,
        },
        {
          title: t("Cards", "卡"),
          cell: ({ gpus }) => (
            <>
              {cardsText(gpus?.replace(simulated, ""))}
              <Aside>{gpus?.endsWith(simulated) && word("simulated")}</Aside>
            </>
          ),
          minor: true,
        },
        {
          title: t("Submitted", "提交时间"),
          cell: (job) => <span className="unbroken">{moment(job.submitted)}</span>,
          minor: true,
        },
        {
          title: t("Time", "时长"),
          cell: (job) => duration(job.seconds),
          numeric: true,
          minor: true,
        },
        { title: t("Cost", "费用"), cell: (job) => money(job.cost), numeric: true, minor: true },
      ]}
    />
  );
}

export function Found({ filters }: { filters: Query }) {
  const query = JSON.stringify(filters);
  const [turned, setTurned] = useState({ query, marks: [] as string[] });
  const marks = turned.query === query ? turned.marks : [];
  const page = usePage<JobLine>(
    "/job-lines",
    { ...filters, newest: true, all: true, limit: 50, after: marks.at(-1) },
    { smooth: true },
  );
  const filtered = Object.values(filters).some(Boolean) || marks.length > 0;
  const none = filtered ? (
    <Empty icon={ListChecks} title={t("No job matches", "没有符合条件的作业")} />
  ) : (
    <Empty icon={ListChecks} title={t("No jobs yet", "还没有作业")}>
      {t(
        "Choose “New job”, give a command and the cards that it needs, and the pool finds the place.",
        "点击“新建作业”，填写命令和所需的卡，算力池会为它找到合适的位置。",
      )}
    </Empty>
  );
  return (
    <Loaded of={page}>
      {({ items, next }) => (
        <>
          {items.length > 0 ? <JobTable jobs={items} /> : none}
          <Pager
            back={marks.length ? () => setTurned({ query, marks: marks.slice(0, -1) }) : undefined}
            on={
              next ? () => setTurned({ query, marks: [...new Set([...marks, next])] }) : undefined
            }
          />
        </>
      )}
    </Loaded>
  );
}

export function StateFilter({
  value,
  onChange,
}: {
  value: string;
  onChange: (state: string) => void;
}) {
  return (
    <NativeSelect
      aria-label={t("State", "状态")}
      data={[
        { value: "", label: t("Any state", "全部状态") },
        ...choices([...unfinishedStates, ...finishedStates]),
      ]}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}

export function JobsPage() {
  const { user } = useAccount();
  const [typed, setName] = useParameter("name");
  const [name] = useDebouncedValue(typed, 200);
  const [state, setState] = useParameter("state");
  const [team, setTeam] = useParameter("team");
  const [owner, setOwner] = useParameter("user");
  return (
    <Page title={t("Jobs", "作业")} actions={<NewJobButton />}>
      <Panel>
        <div className="row">
          <SearchBox label={t("Find by name", "按名称查找")} value={typed} onChange={setName} />
          <StateFilter value={state} onChange={setState} />
          <TeamFilter value={team} onChange={setTeam} />
          <Checkbox
            label={t("Only mine", "只看我的")}
            checked={owner === user}
            onChange={({ target }) => setOwner(target.checked ? user : "")}
          />
        </div>
        <Found filters={{ name, state, team, user: owner }} />
      </Panel>
    </Page>
  );
}
