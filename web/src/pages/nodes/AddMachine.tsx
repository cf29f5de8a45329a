import { Checkbox, NativeSelect } from "@mantine/core";
import { Plus } from "lucide-react";
import { useState } from "react";
import { send } from "../../api/client";
import { useNames } from "../../api/documents";
import { useOverview } from "../../api/pool";
import { moment } from "../../lib/format";
import { t } from "../../lib/language";
import { DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Notice } from "../../ui/Notice";
import { Snippet } from "../../ui/parts";

export interface IssuedToken {
  token: string;
  url: string;
  expires_at: number | null;
}

export function OnlyLocal({ url }: { url: string }) {
  if (!/^(127\.|localhost$|\[::1]$)/.test(new URL(url).hostname)) return null;
  return (
    <Notice tone="wait">
      {t(
        "Other machines cannot reach the server until it is restarted with ",
        "其他机器暂时无法访问服务器，请先用此参数重启：",
      )}
      <code>--listen 0.0.0.0:{new URL(url).port}</code>
    </Notice>
  );
}

function Line({ issued, observe }: { issued: IssuedToken; observe: boolean }) {
  const names = useOverview().data?.nodes.map((node) => node.name) ?? [];
  const [before] = useState(new Set(names));
  const joined = names.filter((name) => !before.has(name)).join(", ");
  const until = moment(issued.expires_at);
  return (
    <>
      <p>
        {t(
          `Install gpuyard on each machine, and run this there${observe ? "" : " as root"} before ${until}:`,
          `在每台机器上安装 gpuyard，并在 ${until} 之前${observe ? "" : "以 root 身份"}运行：`,
        )}
      </p>
      <Snippet>{`gpuyard agent --join ${issued.url} --token ${issued.token}${observe ? " --observe" : ""}`}</Snippet>
      <OnlyLocal url={issued.url} />
      <Notice tone={joined ? "good" : "quiet"}>
        {joined
          ? t(`Joined: ${joined}`, `已加入：${joined}`)
          : t("Waiting for a machine to join…", "正在等待机器加入…")}
      </Notice>
    </>
  );
}

function MachineForm() {
  const form = useForm({ cluster: "default", observe: false });
  return (
    <DialogForm
      form={form}
      verb={t("Show the line to paste", "生成加入命令")}
      act={(values) => send<IssuedToken>("POST", "/tokens", { kind: "join", ...values })}
      outcome={(issued) => <Line issued={issued} observe={form.values.observe} />}
    >
      <NativeSelect
        label={t("Cluster", "集群")}
        data={useNames("Cluster")}
        {...form.text("cluster")}
      />
      <Checkbox
        label={t("Observe only", "仅观测")}
        description={t(
          "It changes nothing on the machine and runs no jobs. Its use shows in the inventory.",
          "不改动机器、不运行作业，仅把使用情况计入资源盘点。",
        )}
        {...form.check("observe")}
      />
    </DialogForm>
  );
}

export function AddMachine() {
  return (
    <Opener label={t("Add a machine", "添加机器")} leftSection={<Plus size={16} />}>
      <MachineForm />
    </Opener>
  );
}
