// One knowledge base, and its documents.
import { Button, FileButton } from "@mantine/core";
import { FileText, Upload } from "lucide-react";
import { useRef, useState } from "react";
import { Link, useNavigate } from "react-router";
import { useAccount } from "../../api/account";
import { path, request, send } from "../../api/client";
import { deleteDocument } from "../../api/documents";
import { refresh, useList, useRecord } from "../../api/live";
import type { KnowledgeBase } from "../../api/services";
import { moment, number, size } from "../../lib/format";
import { t } from "../../lib/language";
import { Confirm } from "../../ui/dialogs";
import { Notice } from "../../ui/Notice";
import { useSegment } from "../../ui/filters";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Aside, State } from "../../ui/parts";
import { Table } from "../../ui/Table";

interface Document {
  id: string | number;
  name: string;
  state: string;
  note?: string | null;
  bytes: number;
  passages: number;
  added_by: string;
  added_at: number;
}

const partSize = 8 << 20;

async function addDocument(base: string, file: File): Promise<void> {
  const route = path`/knowledge/${base}/documents/${file.name}`;
  if (file.size <= partSize) return void (await request("PUT", route, { body: file }));
  const upload = crypto.randomUUID().replaceAll("-", "");
  for (let offset = 0; offset < file.size; offset += partSize) {
    const body = file.slice(offset, offset + partSize);
    await request("PUT", path`/knowledge/${base}/uploads/${upload}`, { body, query: { offset } });
  }
  await request("PUT", route, { query: { upload } });
}

function Documents({ base }: { base: string }) {
  const { works } = useAccount();
  const route = path`/knowledge/${base}/documents`;
  const none = (
    <Empty icon={FileText} title={t("No documents yet", "还没有文档")}>
      {t(
        "Upload PDF, Word, Markdown, HTML or text files.",
        "可上传 PDF、Word、Markdown、HTML 或纯文本文件。",
      )}
    </Empty>
  );
  return (
    <Loaded of={useList<Document>(route, undefined, { every: 2 })}>
      {(documents) => (
        <Table
          label={t("Documents", "文档")}
          rows={documents}
          keyOf={(document) => document.id}
          empty={none}
          columns={[
            {
              title: t("Document", "文档"),
              cell: ({ name, note }) => (
                <>
                  {name}
                  <Aside>{note}</Aside>
                </>
              ),
            },
            { title: t("State", "状态"), cell: (document) => <State of={document.state} /> },
            {
              title: t("Added", "添加"),
              cell: (document) => `${moment(document.added_at)} · ${document.added_by}`,
              minor: true,
            },
            {
              title: t("Size", "大小"),
              cell: (document) => size(document.bytes),
              numeric: true,
              minor: true,
            },
            {
              title: t("Passages", "段落"),
              cell: (document) => number(document.passages),
              numeric: true,
              minor: true,
            },
            works && {
              cell: ({ name }) => (
                <Confirm
                  small
                  danger
                  label={t("Remove", "移除")}
                  act={() => send("DELETE", route + path`/${name}`)}
                >
                  {t(`${name} is erased from the base.`, `${name} 将从知识库中删除。`)}
                </Confirm>
              ),
            },
          ]}
        />
      )}
    </Loaded>
  );
}

export function BasePage() {
  const [team, name] = [useSegment(2), useSegment(3)];
  const key = `${team}/${name}`;
  const { works } = useAccount();
  const navigate = useNavigate();
  const base = useRecord<KnowledgeBase>(path`/knowledge/${key}`).data;
  const [busy, setBusy] = useState(false);
  const [refusals, setRefusals] = useState<string[]>([]);
  const forgetChoice = useRef<() => void>(null);

  const add = async (files: File[]) => {
    setBusy(true);
    setRefusals([]);
    for (const file of files) {
      await addDocument(key, file).catch((error: Error) =>
        setRefusals((before) => [...before, `${file.name}: ${error.message}`]),
      );
      void refresh();
    }
    forgetChoice.current?.();
    setBusy(false);
  };
  const remove = async () => {
    await deleteDocument("Knowledge", key);
    await navigate("/knowledge");
  };
  const actions = (
    <>
      <Confirm danger label={t("Delete", "删除")} act={remove}>
        {t(`${name} is erased, with all its documents.`, `${name} 及其全部文档都将被删除。`)}
      </Confirm>
      <Button component={Link} to={path`/chat?knowledge=${key}`} variant="default">
        {t("Ask it", "向它提问")}
      </Button>
      <FileButton multiple resetRef={forgetChoice} onChange={(files) => void add(files)}>
        {(chooser) => (
          <Button {...chooser} loading={busy} leftSection={<Upload size={16} />}>
            {t("Upload", "上传")}
          </Button>
        )}
      </FileButton>
    </>
  );
  const trouble = base?.reading_trouble ?? base?.trouble;
  return (
    <Page
      title={name}
      above={["/knowledge", t("Knowledge", "知识库")]}
      actions={works && base && actions}
    >
      {refusals.length > 0 && <Notice tone="bad">{refusals.join("\n")}</Notice>}
      {trouble && <Notice tone="wait">{trouble}</Notice>}
      <Panel>
        <Documents base={key} />
      </Panel>
    </Page>
  );
}
