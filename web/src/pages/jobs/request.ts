// The form's values as the API takes them, and as the command line does.
import { ApiError } from "../../api/client";
import { t } from "../../lib/language";
import { filled, listIn, shellWord } from "../../lib/typed";

export const blankJob = {
  command: "",
  name: "",
  team: "",
  model: "",
  gpus: "1",
  time: "",
  outputs: "",
  workdir: "",
  image: "",
  environment: "",
  env: "",
  gpu_memory: "",
  nodes: "",
  cpus: "",
  memory: "",
  class: "",
  array: "",
  max_cost: "",
};
export type JobValues = typeof blankJob;

function variablesIn(text: string): Record<string, string> {
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const at = line.indexOf("=");
      if (at > 0) return [line.slice(0, at).trim(), line.slice(at + 1)];
      throw new ApiError(
        400,
        t("Write each line as NAME=VALUE.", "每行请写成 NAME=VALUE。"),
        "env",
      );
    }),
  );
}

export function fieldsOf({ model, gpus, env, outputs, ...plain }: JobValues) {
  const count = gpus.trim();
  return filled({
    ...plain,
    gpus: model && count !== "0" ? `${model}:${count || 1}` : count,
    env: env.trim() ? variablesIn(env) : undefined,
    outputs: outputs.trim() ? listIn(outputs) : undefined,
  });
}

export function commandLine(fields: ReturnType<typeof fieldsOf>, uploads: boolean): string {
  const { command = "", env = {}, outputs, ...plain } = fields;
  const flags = [
    ...Object.entries(filled({ ...plain, outputs: outputs?.join(",") })),
    ...Object.entries(env).map(([name, value]) => ["env", `${name}=${value}`] as const),
    ...(uploads ? [["upload", "always"] as const] : []),
  ];
  // `submit` takes one word with a space in it for a script, as the form takes all.
  const script = command.includes(" ") || shellWord(command) === command ? command : `${command} `;
  return [
    "gpuyard submit",
    ...flags.map(([name, value]) => `--${name.replace("_", "-")} ${shellWord(value)}`),
    "--",
    command ? shellWord(script) : "COMMAND",
  ].join(" ");
}
