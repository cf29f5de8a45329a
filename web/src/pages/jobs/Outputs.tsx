import { FolderOpen } from "lucide-react";
import { keyedUrl, path } from "../../api/client";
import type { Query } from "../../api/client";
import type { Job } from "../../api/jobs";
import { useList, useRecord } from "../../api/live";
import { moment, size } from "../../lib/format";
import { t } from "../../lib/language";
import { Empty, Loaded, Panel } from "../../ui/page";
import { Snippet } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { useMember } from "./member";

interface Pack {
  attempt: number;
  rank: number;
  node: string;
  state: "running" | "coming" | "kept" | "expired" | "in_place" | "lost";
  until?: number;
  why_lost?: string;
}

function Files({ job, member }: { job: Job; member: Query }) {
  const files = useList<{ path: string; size: number }>(path`/jobs/${job.id}/files`, member, {
    every: 0,
  });
  return (
    <Loaded of={files}>
      {(rows) => (
        <Table
          label={t("Files", "文件")}
          rows={rows}
          empty={<Empty icon={FolderOpen} title={t("It left no file there", "作业没有留下文件")} />}
          columns={[
            {
              title: t("File", "文件"),
              cell: (file) => (
                <a href={keyedUrl(path`/jobs/${job.id}/files/${file.path}`, member)} download>
                  {file.path}
                </a>
              ),
            },
            { title: t("Size", "大小"), cell: (file) => size(file.size), numeric: true },
          ]}
        />
      )}
    </Loaded>
  );
}

function absenceOf(job: Job, pack: Pack | undefined): string {
  if (job.outputs.length === 0) {
    return t(
      "This job names no outputs to keep. A new one can, under “Outputs to keep”.",
      "该作业未指定要保留的输出。新建作业时可在“保留的输出”中填写。",
    );
  }
  const named = job.outputs.join(", ");
  switch (pack?.state) {
    case "in_place":
      return t(
        `It ran in its own folder, so ${named} is there on ${pack.node}.`,
        `作业在原目录中运行，${named} 就在节点 ${pack.node} 的该目录下。`,
      );
    case "coming":
      return t("They are on their way from the node.", "正在从节点传回。");
    case "expired":
      return t(
        `They were kept until ${moment(pack.until)}.`,
        `输出已于 ${moment(pack.until)} 过期。`,
      );
    case "lost":
      return t("They are lost: ", "输出已丢失：") + pack.why_lost;
    default:
      return job.finished
        ? t("It never ran.", "作业从未运行。")
        : t(`${named} will be here when it ends.`, `作业结束后，${named} 会出现在这里。`);
  }
}

export function Outputs({ job }: { job: Job }) {
  const { attempt, rank, choosers } = useMember(job);
  const outputs = useRecord<{ packs: Pack[] }>(path`/jobs/${job.id}/outputs`);
  const pack = outputs.data?.packs.find((one) => one.attempt === attempt && one.rank === rank);
  if (pack?.state === "kept") {
    const until = moment(pack.until);
    return (
      <Panel
        title={t("Outputs", "输出")}
        hint={t(`Kept until ${until}.`, `保留至 ${until}。`)}
        actions={choosers}
      >
        <Files job={job} member={{ attempt, rank }} />
        <p className="hint">{t("To get them all at once:", "一次取回全部文件：")}</p>
        <Snippet>{`gpuyard fetch ${job.id} --attempt ${attempt}`}</Snippet>
      </Panel>
    );
  }
  return (
    <Panel>
      <Loaded of={outputs}>
        {() => (
          <Empty
            icon={FolderOpen}
            title={t("Nothing to download", "没有可下载的文件")}
            action={choosers}
          >
            {absenceOf(job, pack)}
          </Empty>
        )}
      </Loaded>
    </Panel>
  );
}
