import { Button, FileInput, NativeSelect, Textarea, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { useAccount } from "../../api/account";
import { ApiError, ask, path, send } from "../../api/client";
import { useNames } from "../../api/documents";
import type { Job, Why } from "../../api/jobs";
import { useLive } from "../../api/live";
import { useModels } from "../../api/pool";
import { t } from "../../lib/language";
import { EnvironmentField } from "../../ui/EnvironmentField";
import { said } from "../../lib/phrases";
import { Notice } from "../../ui/Notice";
import { useTeams } from "../../ui/filters";
import { useForm } from "../../ui/form";
import type { Form } from "../../ui/form";
import { Loaded, Page, Panel } from "../../ui/page";
import { More, Snippet } from "../../ui/parts";
import { blankJob, commandLine, fieldsOf } from "./request";
import type { JobValues } from "./request";
import { upload } from "./upload";
import { ClusterScores, Prospect } from "./why";

function FurtherFields({ form, open }: { form: Form<JobValues>; open: boolean }) {
  const shared = t("The cards' share", "按卡数分摊");
  return (
    <More open={open}>
      <TextInput
        label={t("Folder", "工作目录")}
        description={
          useAccount().unix
            ? t("On the node. Left empty: your home.", "节点上的路径；留空则为你的主目录。")
            : t(
                "On the node. Left empty: a new one, of which only outputs are kept.",
                "节点上的路径；留空则使用临时目录，只保留指定的输出。",
              )
        }
        {...form.text("workdir")}
      />
      <TextInput
        label={t("Container image", "容器镜像")}
        placeholder="pytorch/pytorch"
        {...form.text("image")}
      />
      <TextInput
        label={t("Card memory, at least", "单卡显存下限")}
        placeholder="40G"
        {...form.text("gpu_memory")}
      />
      <TextInput
        label={t("Nodes", "节点数")}
        placeholder="1"
        inputMode="numeric"
        {...form.text("nodes")}
      />
      <TextInput
        label={t("CPUs", "CPU 数")}
        placeholder={shared}
        inputMode="decimal"
        {...form.text("cpus")}
      />
      <TextInput label={t("RAM", "内存")} placeholder={shared} {...form.text("memory")} />
      <NativeSelect
        label={t("Policy", "调度策略")}
        data={[{ value: "", label: t("The usual", "默认") }, ...useNames("Policy")]}
        {...form.text("class")}
      />
      <TextInput
        label={t("Copies (array)", "副本数（作业数组）")}
        inputMode="numeric"
        {...form.text("array")}
      />
      <TextInput
        label={t("Cost limit", "费用上限")}
        inputMode="decimal"
        {...form.text("max_cost")}
      />
      <Textarea
        className="whole code"
        label={t("Variables", "环境变量")}
        placeholder="NAME=VALUE"
        rows={2}
        {...form.text("env")}
      />
    </More>
  );
}

function CommandLine({ values, inCopy }: { values: JobValues; inCopy: boolean }) {
  try {
    return <Snippet>{commandLine(fieldsOf(values), inCopy)}</Snippet>;
  } catch (error) {
    return <p className="hint">{(error as Error).message}</p>;
  }
}

/** By user: what was typed and not submitted. It outlasts the page and the session, but not the tab. */
const drafts = new Map<string, JobValues>();

export function NewJobPage() {
  const navigate = useNavigate();
  const { user, unix, teams: own, admin } = useAccount();
  const teams = useTeams();
  const earlier = useLocation().state as Partial<JobValues> | null;
  const team = teams.length > 1 || admin ? (own[0] ?? "") : "";
  const form = useForm({ ...blankJob, team, ...(earlier ?? drafts.get(user)) });
  const { values } = form;
  useEffect(() => void drafts.set(user, values), [user, values]);
  const [files, setFiles] = useState<File[]>([]);
  const models = new Set([...useModels(), values.model].filter(Boolean));

  const [settled] = useDebouncedValue(values, 300);
  const outlook = useLive(
    ["dry-run", settled],
    async () => ask<Why>("/dry-run", { command: "true", ...fieldsOf(settled) }),
    { every: 5, smooth: true },
  );

  // Only of a copy are outputs kept, and a user without a Unix account has no home to work in.
  const inCopy =
    files.length > 0 || (!values.workdir.trim() && (values.outputs.trim() !== "" || !unix));
  const submit = async () => {
    const fields = fieldsOf(values);
    const caller = inCopy && fields.command ? await upload(files) : undefined;
    const job = await send<Job>("POST", "/jobs", { ...fields, caller });
    if (job.state === "rejected") throw new ApiError(409, said(job.reason));
    drafts.delete(user);
    await navigate(path`/jobs/${job.id}`);
  };

  return (
    <Page title={t("New job", "新建作业")} above={["/jobs", t("Jobs", "作业")]}>
      {earlier && (
        <Notice tone="busy">
          {t(
            "Files, variables, secrets, card memory, CPUs, RAM and what only the command line can set were not copied.",
            "文件、环境变量、密钥、显存、CPU、内存以及只能在命令行设置的选项未被复制。",
          )}
        </Notice>
      )}
      <div className="split">
        <Panel>
          <form className="stack" onSubmit={form.submit(submit)}>
            <div className="fields">
              <Textarea
                className="whole code"
                label={t("Command", "命令")}
                placeholder="python train.py"
                rows={3}
                resize="vertical"
                spellCheck={false}
                autoCapitalize="none"
                {...form.text("command")}
              />
              <NativeSelect
                label={t("Card model", "显卡型号")}
                data={[{ value: "", label: t("Any", "不限") }, ...models]}
                {...form.text("model")}
              />
              <TextInput
                label={t("Cards", "卡数")}
                description={t(
                  "0.5 is half of one, and 0 is none.",
                  "0.5 表示半张卡，0 表示不用卡。",
                )}
                inputMode="decimal"
                {...form.text("gpus")}
              />
              <TextInput
                label={t("Time limit", "时长上限")}
                description={t(
                  "Such as 90m or 4h. Short jobs start sooner.",
                  "如 90m、4h。短作业往往更早开始。",
                )}
                {...form.text("time")}
              />
            </div>
            <div className="fields">
              <TextInput label={t("Name", "名称")} {...form.text("name")} />
              {teams.length > 1 && (
                <NativeSelect label={t("Team", "团队")} data={teams} {...form.text("team")} />
              )}
              <EnvironmentField {...form.text("environment")} />
            </div>
            <div className="fields">
              <FileInput
                label={t("Files to send", "上传文件")}
                description={t("The job works in a copy of them.", "作业在这些文件的副本中运行。")}
                placeholder={t("Choose…", "选择文件…")}
                multiple
                clearable
                clearButtonProps={{ "aria-label": t("Clear", "清除") }}
                value={files}
                onChange={setFiles}
              />
              <TextInput
                label={t("Outputs to keep", "保留的输出")}
                description={t("Such as out/, to download afterwards.", "如 out/，结束后可下载。")}
                {...form.text("outputs")}
              />
            </div>
            <FurtherFields form={form} open={earlier !== null} />
            {form.problem}
            <div className="row">
              <Button type="submit" loading={form.busy}>
                {t("Submit", "提交")}
              </Button>
            </div>
          </form>
        </Panel>
        <div className="stack">
          <Panel title={t("If you submit it now", "如果现在提交")}>
            <Loaded of={outlook}>
              {(why) => <Prospect why={why} limit={settled.time.trim()} dry />}
            </Loaded>
          </Panel>
          <Panel title={t("The same from a terminal", "等效的命令行")}>
            <CommandLine values={values} inCopy={inCopy} />
          </Panel>
        </div>
      </div>
      {outlook.data && !outlook.error && <ClusterScores why={outlook.data} />}
    </Page>
  );
}
