// Whether cards fit a machine, and what they cost: `gpuyard plan` as a form.
import { Button, NativeSelect, Textarea, TextInput } from "@mantine/core";
import { Calculator } from "lucide-react";
import { useState } from "react";
import { ask } from "../../api/client";
import { nothing, number } from "../../lib/format";
import { t } from "../../lib/language";
import { filled, listIn } from "../../lib/typed";
import type { Tone } from "../../lib/words";
import { useSection } from "../../shell/sections";
import { useForm } from "../../ui/form";
import { Notice } from "../../ui/Notice";
import { Empty, Page, Panel } from "../../ui/page";
import { Aside, Facts, More, State } from "../../ui/parts";
import { Table } from "../../ui/Table";

interface Figure {
  name: string;
  value: number | string | null;
  unit: string | null;
  assumed: boolean;
  source?: string;
  formula?: string;
}

interface Mix {
  name: string;
  gpus: string;
  verdict: string;
  total: Figure;
  renting: Figure;
  break_even: Figure;
  sections: { topic: string; remarks: { level: string; text: string }[]; figures: Figure[] }[];
}

interface Plan {
  notes: string[];
  mixes: Mix[];
}

const tones: Record<string, Tone> = { no: "bad", change: "wait", needs: "quiet" };

function figureText({ value, unit, assumed }: Figure): string {
  if (value === null) return nothing;
  if (unit === "share") return `${assumed ? "≈ " : ""}${number(100 * Number(value), 0)}%`;
  const digits = typeof value === "number" ? number(value, Math.abs(value) < 100 ? 2 : 0) : value;
  return `${assumed ? "≈ " : ""}${digits} ${unit ?? ""}`.trim();
}

function MixPanel({ mix }: { mix: Mix }) {
  const remarks = mix.sections.flatMap((section) => section.remarks);
  return (
    <Panel title={mix.gpus} actions={<State of={mix.verdict} />}>
      <Facts
        of={[
          [t("Cost of owning", "自购总成本"), figureText(mix.total)],
          [t("Cost of renting", "租用成本"), figureText(mix.renting)],
          [t("Owning pays above a use of", "自购划算的利用率"), figureText(mix.break_even)],
        ]}
      />
      {Object.entries(tones).map(([level, tone]) => {
        const texts = remarks
          .filter((remark) => remark.level === level)
          .map((remark) => remark.text);
        return (
          texts.length > 0 && (
            <Notice key={level} tone={tone}>
              <ul className="plain-list">
                {texts.map((text, i) => (
                  <li key={i}>{text}</li>
                ))}
              </ul>
            </Notice>
          )
        );
      })}
      <details className="more">
        <summary>{t("Every figure, and where it is from", "全部数据及其来源")}</summary>
        <div className="stack">
          <ul className="plain-list hint">
            {remarks.map((remark, i) => !tones[remark.level] && <li key={i}>{remark.text}</li>)}
          </ul>
          <Table
            label={t("Figures", "数据")}
            rows={mix.sections.flatMap((section) => section.figures)}
            columns={[
              {
                title: t("Figure", "项目"),
                cell: (figure) => (
                  <>
                    {figure.name}
                    <Aside>{figure.formula ?? figure.source}</Aside>
                  </>
                ),
              },
              { title: t("Value", "数值"), cell: figureText },
            ]}
          />
        </div>
      </details>
    </Panel>
  );
}

export function PlannerPage() {
  const [plan, setPlan] = useState<Plan | null>(null);
  const form = useForm({
    mixes: "",
    case: "",
    power_supply: "",
    slots: "",
    slot_spacing: "",
    circuit: "",
    cpu_lanes: "",
    electricity_per_kwh: "",
    use: "",
  });
  const check = async ({ mixes, electricity_per_kwh, use, ...machine }: typeof form.values) => {
    const lines = mixes.split("\n").filter((line) => line.trim());
    const text = JSON.stringify({
      mixes: lines.map((line) => ({ gpus: listIn(line) })),
      machine: filled(machine),
      economics: filled({ electricity_per_kwh, use }),
    });
    setPlan(await ask<Plan>("/plan", { name: "", text }));
  };
  return (
    <Page {...useSection()}>
      <Panel>
        <form className="stack" onSubmit={form.submit(check)}>
          <div className="fields">
            <Textarea
              className="whole code"
              label={t("Cards for one machine", "一台机器要装的卡")}
              description={t("Each line is one mix to compare.", "每行一种方案，可多行对比。")}
              placeholder={"A100-80G:2, RTX4090:2\nRTX4090:4"}
              rows={3}
              {...form.text("mixes")}
            />
            <NativeSelect
              label={t("Case", "机箱")}
              data={[
                { value: "", label: t("Not decided", "未定") },
                { value: "tower", label: t("Tower", "塔式") },
                { value: "rack", label: t("Rack", "机架式") },
                { value: "open", label: t("Open frame", "开放式机架") },
              ]}
              {...form.text("case")}
            />
            <TextInput
              label={t("Power supply", "电源功率")}
              placeholder="2000W"
              {...form.text("power_supply")}
            />
            <TextInput
              label={t("PCIe slots", "PCIe 插槽数")}
              inputMode="numeric"
              {...form.text("slots")}
            />
            <TextInput
              label={t("Room at each, in slots", "插槽间距（槽位）")}
              inputMode="numeric"
              {...form.text("slot_spacing")}
            />
          </div>
          <More>
            <TextInput
              label={t("Circuit", "供电线路")}
              placeholder="220V 16A"
              {...form.text("circuit")}
            />
            <TextInput
              label={t("PCIe lanes for cards", "可用 PCIe 通道数")}
              {...form.text("cpu_lanes")}
            />
            <TextInput
              label={t("Price of a kWh", "每度电价")}
              {...form.text("electricity_per_kwh")}
            />
            <TextInput
              label={t("Share of hours in use", "预计利用率")}
              placeholder="60%"
              {...form.text("use")}
            />
          </More>
          {form.problem}
          <div className="row">
            <Button type="submit" loading={form.busy}>
              {t("Check", "评估")}
            </Button>
          </div>
        </form>
      </Panel>
      {plan ? (
        <>
          <div className="halves">
            {plan.mixes.map((mix) => (
              <MixPanel key={mix.name} mix={mix} />
            ))}
          </div>
          <p className="hint">
            {t(
              "≈ rests on an assumption, and the assumed prices are round guesses. The command gpuyard plan takes your own quotes and workloads. ",
              "带 ≈ 的数值基于假设，其中的价格只是粗略估计。用 gpuyard plan 可以填入自己的报价和工作负载。",
            )}
            {plan.notes.join(" ")}
          </p>
        </>
      ) : (
        <Empty icon={Calculator} title={t("Ask before you buy", "先评估，再采购")}>
          {t(
            "See whether cards fit a machine's power, slots, cooling and drivers, and whether owning beats renting.",
            "检查显卡与机器的供电、插槽、散热和驱动是否匹配，并比较自购与租用的成本。",
          )}
        </Empty>
      )}
    </Page>
  );
}
