import "./chat.css";

import { Button, Loader, NativeSelect, Textarea } from "@mantine/core";
import { MessagesSquare } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useAccount } from "../../api/account";
import { useList } from "../../api/live";
import type { Citation, KnowledgeBase } from "../../api/services";
import { t } from "../../lib/language";
import { useSection } from "../../shell/sections";
import { useParameter } from "../../ui/filters";
import { Notice } from "../../ui/Notice";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { complete } from "./completion";
import type { Answer } from "./completion";
import { Deploy } from "./Deploy";
import { NoModels, useServices } from "./ServicesPage";

interface Turn extends Answer {
  question: string;
  problem?: string;
}

function Source({ index, document, page, heading, text }: Citation) {
  const where = [document, page && t(`page ${page}`, `第 ${page} 页`), heading].filter(Boolean);
  return (
    <details>
      <summary>
        [{index}] {where.join(" · ")}
      </summary>
      <blockquote>{text}</blockquote>
    </details>
  );
}

function Exchange({ turn, busy }: { turn: Turn; busy: boolean }) {
  return (
    <>
      <p className="question">{turn.question}</p>
      <div className="answer" aria-busy={busy}>
        {turn.thinking && (
          <details>
            <summary>{t("Its reasoning", "思考过程")}</summary>
            <blockquote>{turn.thinking}</blockquote>
          </details>
        )}
        {turn.text ? <p>{turn.text}</p> : busy && <Loader type="dots" size="sm" />}
        {turn.problem && <Notice tone="bad">{turn.problem}</Notice>}
        {turn.citations.map((citation) => (
          <Source key={citation.index} {...citation} />
        ))}
      </div>
    </>
  );
}

function Chat({ models }: { models: string[] }) {
  const { teams } = useAccount();
  const [asked, setModel] = useParameter("model");
  const model = models.includes(asked) ? asked : models[0];
  const [knowledge, setKnowledge] = useParameter("knowledge");
  const bases = useList<KnowledgeBase>("/knowledge", undefined, { every: 30 }).data ?? [];
  const [turns, setTurns] = useState<Turn[]>([]);
  const [typed, setTyped] = useState("");
  const [answering, setAnswering] = useState<AbortController | null>(null);
  const talk = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);

  useEffect(() => () => answering?.abort(), [answering]);
  useEffect(() => {
    if (atEnd.current) talk.current!.scrollTop = talk.current!.scrollHeight;
  }, [turns]);

  const ask = async () => {
    const question = typed.trim();
    if (!question || answering) return;
    const messages = turns
      .filter((turn) => turn.text)
      .flatMap((turn) => [
        { role: "user", content: turn.question },
        { role: "assistant", content: turn.text },
      ])
      .concat({ role: "user", content: question });
    const update = (change: Partial<Turn>) =>
      setTurns((all) => all.map((turn, i) => (i === turns.length ? { ...turn, ...change } : turn)));
    const controller = new AbortController();
    atEnd.current = true;
    setTurns([...turns, { question, text: "", thinking: "", citations: [] }]);
    setTyped("");
    setAnswering(controller);
    try {
      await complete(
        { model, messages, knowledge: knowledge || undefined },
        controller.signal,
        update,
      );
    } catch (error) {
      if (!controller.signal.aborted) {
        update({ problem: (error as Error).message });
        setTyped((since) => since || question);
      }
    }
    setAnswering(null);
  };

  return (
    <>
      <div className="panel-head">
        <div className="row">
          <NativeSelect
            aria-label={t("Model", "模型")}
            data={models}
            value={model}
            onChange={({ target }) => setModel(target.value)}
          />
          <NativeSelect
            aria-label={t("Knowledge base", "知识库")}
            data={[
              { value: "", label: t("No knowledge base", "不使用知识库") },
              ...bases
                .filter((base) => teams.includes(base.team))
                .map(({ team, name }) => `${team}/${name}`),
            ]}
            value={knowledge}
            onChange={({ target }) => setKnowledge(target.value)}
          />
        </div>
        {turns.length > 0 && !answering && (
          <Button variant="default" onClick={() => setTurns([])}>
            {t("New chat", "新对话")}
          </Button>
        )}
      </div>
      <div
        ref={talk}
        className="talk"
        role="log"
        tabIndex={0}
        aria-label={t("Conversation", "对话内容")}
        onScroll={({ currentTarget: box }) =>
          (atEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 40)
        }
      >
        {turns.length === 0 && (
          <Empty icon={MessagesSquare} title={t(`Ask ${model}`, `向 ${model} 提问`)}>
            {t(
              "With a knowledge base, the answer lists its sources.",
              "选择知识库后，回答会列出引用的出处。",
            )}
          </Empty>
        )}
        {turns.map((turn, i) => (
          <Exchange key={i} turn={turn} busy={answering !== null && i === turns.length - 1} />
        ))}
      </div>
      <div className="composer">
        <Textarea
          aria-label={t("Message", "消息")}
          placeholder={t("Enter sends; Shift+Enter makes a new line", "回车发送，Shift+回车换行")}
          rows={2}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onKeyDown={(event) => {
            // While an input method composes, Enter is its own.
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            void ask();
          }}
        />
        <Button
          variant={answering ? "default" : "filled"}
          onClick={() => (answering ? answering.abort() : void ask())}
        >
          {answering ? t("Stop", "停止") : t("Send", "发送")}
        </Button>
      </div>
    </>
  );
}

export function ChatPage() {
  const services = useServices();
  const models = services.data
    ?.filter((service) => service.protocol === "openai")
    .map((service) => service.name);
  return (
    <Page {...useSection()} actions={models?.length === 0 && <Deploy />}>
      <Panel>
        <Loaded of={services}>
          {() => (models?.length ? <Chat models={models} /> : <NoModels />)}
        </Loaded>
      </Panel>
    </Page>
  );
}
