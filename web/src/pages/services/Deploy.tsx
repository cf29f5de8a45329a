import { Checkbox, NativeSelect, Textarea, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";
import { useNavigate } from "react-router";
import { path } from "../../api/client";
import { createDocument } from "../../api/documents";
import { t } from "../../lib/language";
import { filled } from "../../lib/typed";
import { DialogForm, Opener } from "../../ui/dialogs";
import { EnvironmentField } from "../../ui/EnvironmentField";
import { useTeams } from "../../ui/filters";
import { useForm } from "../../ui/form";
import { More } from "../../ui/parts";

function DeployForm() {
  const navigate = useNavigate();
  const teams = useTeams();
  const form = useForm({
    name: "",
    team: teams[0] ?? "",
    engine: "vllm",
    model: "",
    command: "",
    gpus: "1",
    min: "1",
    max: "",
    shared: false,
    embeddings: false,
    hub: "",
    gpu_memory: "",
    image: "",
    environment: "",
    context: "",
    input: "",
    output: "",
  });
  const deploy = async (values: typeof form.values) => {
    const {
      engine,
      model,
      hub,
      context,
      embeddings,
      command,
      min,
      max,
      shared,
      input,
      output,
      ...plain
    } = values;
    await createDocument("Service", {
      ...filled(plain),
      ...filled(engine ? { engine, model, hub, context, embeddings } : { command }),
      replicas: filled({ min, max }),
      shared_with: shared ? ["*"] : [],
      token_prices: filled({ input, output }),
    });
    await navigate(path`/services/${plain.name.trim()}`);
  };
  const byEngine = form.values.engine !== "";
  return (
    <DialogForm form={form} verb={t("Deploy", "部署")} act={deploy}>
      <div className="fields">
        <TextInput
          label={t("Name", "名称")}
          placeholder="qwen"
          data-autofocus
          {...form.text("name")}
        />
        <NativeSelect
          label={t("Engine", "推理引擎")}
          data={[
            { value: "vllm", label: "vLLM" },
            { value: "sglang", label: "SGLang" },
            { value: "llama.cpp", label: "llama.cpp" },
            { value: "", label: t("My own command", "自定义命令") },
          ]}
          {...form.text("engine")}
        />
        {byEngine ? (
          <TextInput
            className="whole"
            label={t("Model", "模型")}
            description={t(
              "A path on the nodes, or a name on a hub, such as Qwen/Qwen3-8B.",
              "节点上的路径，或模型仓库中的名称，如 Qwen/Qwen3-8B。",
            )}
            {...form.text("model")}
          />
        ) : (
          <Textarea
            className="whole code"
            label={t("Command", "命令")}
            description={t("It must listen on $PORT.", "程序需监听 $PORT 端口。")}
            {...form.text("command")}
          />
        )}
        <TextInput
          label={t("Cards for each replica", "每个副本的卡")}
          description={t("Such as 1, 0.5 or A100:2.", "如 1、0.5 或 A100:2。")}
          {...form.text("gpus")}
        />
        <EnvironmentField {...form.text("environment")} />
        {teams.length > 1 && (
          <NativeSelect label={t("Team", "团队")} data={teams} {...form.text("team")} />
        )}
      </div>
      <Checkbox label={t("Every team may use it", "允许所有团队使用")} {...form.check("shared")} />
      <More>
        <TextInput
          label={t("Fewest replicas", "最少副本数")}
          inputMode="numeric"
          {...form.text("min")}
        />
        <TextInput
          label={t("Most replicas", "最多副本数")}
          inputMode="numeric"
          {...form.text("max")}
        />
        <TextInput
          label={t("Card memory, at least", "单卡显存下限")}
          placeholder="40G"
          {...form.text("gpu_memory")}
        />
        <TextInput label={t("Container image", "容器镜像")} {...form.text("image")} />
        <TextInput
          label={t("Price of 1M input tokens", "每百万输入 token 价格")}
          {...form.text("input")}
        />
        <TextInput
          label={t("Price of 1M output tokens", "每百万输出 token 价格")}
          {...form.text("output")}
        />
        {byEngine && (
          <>
            <NativeSelect
              label={t("Hub", "模型仓库")}
              data={[
                { value: "", label: "Hugging Face" },
                { value: "modelscope", label: "ModelScope" },
              ]}
              {...form.text("hub")}
            />
            <TextInput
              label={t("Context, in tokens", "上下文长度（token）")}
              {...form.text("context")}
            />
            <Checkbox
              label={t("It makes embeddings", "这是向量模型")}
              {...form.check("embeddings")}
            />
          </>
        )}
      </More>
    </DialogForm>
  );
}

export function Deploy() {
  return (
    <Opener label={t("Deploy a model", "部署模型")} leftSection={<Plus size={16} />}>
      <DeployForm />
    </Opener>
  );
}
