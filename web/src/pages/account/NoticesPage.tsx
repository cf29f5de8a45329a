import { Bell } from "lucide-react";
import { useEffect, useState } from "react";
import { Link } from "react-router";
import { send } from "../../api/client";
import { refresh, usePage } from "../../api/live";
import { moment } from "../../lib/format";
import { language, t } from "../../lib/language";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { LinkTo } from "../../ui/parts";
import { Table } from "../../ui/Table";

interface JobNotice {
  id: number;
  at: number;
  job: string;
  summary: string;
  read: boolean;
}

export function useNotices() {
  return usePage<JobNotice>("/notices", { language: language(), limit: 100 }, { every: 10 });
}

function Notices({ notices }: { notices: JobNotice[] }) {
  // What was new on coming here stays marked.
  const [lastRead] = useState(notices.find((notice) => notice.read)?.id ?? 0);
  const through = notices.find((notice) => !notice.read)?.id;
  useEffect(() => {
    if (through) send("POST", "/notices/read", { through }).then(refresh, () => {});
  }, [through]);
  return (
    <Table
      label={t("Notices", "通知")}
      rows={notices}
      keyOf={(notice) => notice.id}
      empty={
        <Empty icon={Bell} title={t("No notices", "没有通知")}>
          {t(
            "You hear here when your jobs start, end, are evicted or hold idle cards.",
            "你的作业开始、结束、被抢占或显卡闲置时，会在这里通知你。",
          )}
        </Empty>
      }
      columns={[
        {
          title: t("What", "内容"),
          cell: ({ id, summary }) => (id > lastRead ? <strong>{summary}</strong> : summary),
        },
        { title: t("Job", "作业"), cell: (notice) => <LinkTo in="jobs" name={notice.job} /> },
        {
          title: t("When", "时间"),
          cell: (notice) => moment(notice.at),
          numeric: true,
          minor: true,
        },
      ]}
    />
  );
}

export function NoticesPage() {
  return (
    <Page
      title={t("Notices", "通知")}
      actions={<Link to="/account">{t("Settings", "通知设置")}</Link>}
    >
      <Panel>
        <Loaded of={useNotices()}>{({ items }) => <Notices notices={items} />}</Loaded>
      </Panel>
    </Page>
  );
}
