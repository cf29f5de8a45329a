import { NativeSelect, TextInput } from "@mantine/core";
import { BookOpen, Plus } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { useAccount } from "../../api/account";
import { path } from "../../api/client";
import { createDocument } from "../../api/documents";
import { useList } from "../../api/live";
import type { KnowledgeBase } from "../../api/services";
import { number } from "../../lib/format";
import { t } from "../../lib/language";
import { filled } from "../../lib/typed";
import { useSection } from "../../shell/sections";
import { DialogForm, Opener } from "../../ui/dialogs";
import { useForm } from "../../ui/form";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Aside } from "../../ui/parts";
import { Table } from "../../ui/Table";
import { useServices } from "./ServicesPage";

function BaseForm() {
  const navigate = useNavigate();
  const { teams } = useAccount();
  const form = useForm({ name: "", team: teams[0] ?? "", embedding: "" });
  const models = useServices().data?.map((service) => service.name) ?? [];
  const create = async (values: typeof form.values) => {
    await createDocument("Knowledge", filled(values));
    await navigate(path`/knowledge/${values.team}/${values.name.trim()}`);
  };
  return (
    <DialogForm form={form} verb={t("Create", "创建")} act={create}>
      <TextInput label={t("Name", "名称")} data-autofocus {...form.text("name")} />
      {teams.length > 1 && (
        <NativeSelect label={t("Team", "团队")} data={teams} {...form.text("team")} />
      )}
      <NativeSelect
        label={t("Embedding model", "向量模型")}
        description={t(
          "With one, passages are also found by their meaning.",
          "配置后还可按语义检索段落。",
        )}
        data={[
          { value: "", label: t("None: search by keywords", "不使用，仅按关键词检索") },
          ...models,
        ]}
        {...form.text("embedding")}
      />
    </DialogForm>
  );
}

export function KnowledgePage() {
  const { works, teams } = useAccount();
  const create = (
    <Opener label={t("New knowledge base", "新建知识库")} leftSection={<Plus size={16} />}>
      <BaseForm />
    </Opener>
  );
  const none = (
    <Empty icon={BookOpen} title={t("No knowledge bases yet", "还没有知识库")}>
      {t(
        "Upload your team's documents, and the chat answers from them with citations.",
        "上传团队的文档后，对话即可依据文档作答并标明出处。",
      )}
    </Empty>
  );
  return (
    <Page {...useSection()} actions={works && create}>
      <Panel>
        <Loaded of={useList<KnowledgeBase>("/knowledge")}>
          {(bases) => (
            <Table
              label={t("Knowledge", "知识库")}
              rows={bases}
              empty={none}
              columns={[
                {
                  title: t("Name", "名称"),
                  cell: ({ name, team, trouble }) => (
                    <>
                      {teams.includes(team) ? (
                        <Link to={path`/knowledge/${team}/${name}`}>{name}</Link>
                      ) : (
                        name
                      )}
                      <Aside>{trouble}</Aside>
                    </>
                  ),
                },
                { title: t("Team", "团队"), cell: (base) => base.team },
                {
                  title: t("Searched by", "检索方式"),
                  cell: (base) => base.embedding ?? t("Keywords", "关键词"),
                  minor: true,
                },
                {
                  title: t("Documents", "文档"),
                  cell: (base) => number(base.documents),
                  numeric: true,
                },
                {
                  title: t("Passages", "段落"),
                  cell: (base) => number(base.passages),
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
