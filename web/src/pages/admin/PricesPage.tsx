import { NativeSelect, Textarea, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";
import { useAccount } from "../../api/account";
import { saveDocument, useDocuments } from "../../api/documents";
import { useList } from "../../api/live";
import { number } from "../../lib/format";
import { t } from "../../lib/language";
import { pairsIn, pairsText } from "../../lib/typed";
import { choices, word } from "../../lib/words";
import { useSection } from "../../shell/sections";
import { DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Loaded, Page, Panel } from "../../ui/page";
import { Table } from "../../ui/Table";

interface Cluster {
  name: string;
  supply: string;
  prices?: Record<string, string>;
  periods?: { from: string; to: string; factor: number }[];
}

interface Price {
  cluster: string;
  model: string;
  cards: number;
  simulated: boolean;
  source: "listed" | "derived" | "none";
  hourly: string | null;
  now: string | null;
}

function ClusterForm({ cluster }: { cluster?: Cluster }) {
  const { currency } = useAccount();
  const form = useForm({
    name: cluster?.name ?? "",
    supply: cluster?.supply ?? "owned",
    prices: pairsText(cluster?.prices, "\n"),
  });
  const save = ({ name, supply, prices }: typeof form.values) =>
    saveDocument("Cluster", cluster?.name, {
      name: name.trim(),
      supply,
      prices: pairsIn(prices, "prices"),
    });
  return (
    <DialogForm form={form} verb={t("Save", "保存")} act={save}>
      <div className="fields">
        {!cluster && <TextInput label={t("Name", "名称")} data-autofocus {...form.text("name")} />}
        <NativeSelect
          label={t("Supply", "来源")}
          data={choices(["owned", "idc", "cloud", "cafe", "pc"])}
          {...form.text("supply")}
        />
      </div>
      <Textarea
        className="code"
        label={t(`Prices of a card-hour, in ${currency}`, `每卡时价格（${currency}）`)}
        description={t(
          "One to a line, by model, family, vendor or *. Running jobs keep the price that they began at.",
          "每行一项，可按型号、系列、厂商或 * 设置。运行中的作业仍按开始时的价格计费。",
        )}
        placeholder={"A100: 8.00\n*: 1.50"}
        rows={6}
        {...form.text("prices")}
      />
    </DialogForm>
  );
}

function ClusterPanel({ cluster, prices }: { cluster: Cluster; prices: Price[] }) {
  const { admin, money } = useAccount();
  const periods = cluster.periods?.map(({ from, to, factor }) => `${from}–${to} × ${factor}`) ?? [];
  const sources = {
    listed: t("The price list", "价目表"),
    derived: t("The cost of owning", "由成本推算"),
    none: t("No price: it is free", "未定价，免费"),
  };
  const edit = (
    <Opener
      label={t("Edit", "编辑")}
      title={t("Edit ", "编辑 ") + cluster.name}
      variant="default"
      size="xs"
    >
      <ClusterForm cluster={cluster} />
    </Opener>
  );
  const listed = pairsText(cluster.prices);
  return (
    <Panel
      title={cluster.name}
      hint={[word(cluster.supply), ...periods].join(" · ")}
      actions={admin && edit}
    >
      <Table
        label={cluster.name}
        rows={prices}
        empty={<p className="hint">{t("It has no cards yet. ", "该集群还没有显卡。") + listed}</p>}
        columns={[
          {
            title: t("Model", "型号"),
            cell: ({ model, simulated }) => model + (simulated ? ` · ${word("simulated")}` : ""),
          },
          {
            title: t("Priced by", "定价依据"),
            cell: (price) => sources[price.source],
            minor: true,
          },
          { title: t("Cards", "卡数"), cell: (price) => number(price.cards), numeric: true },
          { title: t("Per hour", "每小时"), cell: (price) => money(price.hourly), numeric: true },
          periods.length > 0 && {
            title: t("Just now", "当前时段"),
            cell: (price) => money(price.now),
            numeric: true,
          },
        ]}
      />
    </Panel>
  );
}

export function PricesPage() {
  const { admin } = useAccount();
  const { data: prices = [] } = useList<Price>("/prices", undefined, { every: 10 });
  const add = (
    <Opener label={t("New cluster", "新建集群")} leftSection={<Plus size={16} />}>
      <ClusterForm />
    </Opener>
  );
  return (
    <Page {...useSection()} actions={admin && add}>
      <Loaded of={useDocuments<Cluster>("Cluster")}>
        {(clusters) =>
          clusters.map((cluster) => (
            <ClusterPanel
              key={cluster.name}
              cluster={cluster}
              prices={prices.filter((price) => price.cluster === cluster.name)}
            />
          ))
        }
      </Loaded>
    </Page>
  );
}
