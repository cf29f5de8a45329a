// A streamed answer from the gateway.
import { request } from "../../api/client";
import type { Citation } from "../../api/services";
import { t } from "../../lib/language";

export interface Answer {
  text: string;
  thinking: string;
  citations: Citation[];
}

interface Chunk {
  choices?: { delta?: { content?: string | null; reasoning_content?: string | null } }[];
  citations?: Citation[];
  error?: { message: string };
}

/** Calls `grown` with the answer so far. */
export async function complete(body: object, signal: AbortSignal, grown: (answer: Answer) => void) {
  const response = await request("POST", "/v1/chat/completions", {
    body: { ...body, stream: true },
    signal,
  });
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let answer: Answer = { text: "", thinking: "", citations: [] };
  let whole = false;
  for (let rest = "", read; !(read = await reader.read()).done; grown(answer)) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop()!;
    for (const data of lines
      .filter((line) => line.startsWith("data:"))
      .map((line) => line.slice(5).trim())) {
      if ((whole ||= data === "[DONE]")) continue;
      const { choices, citations, error } = JSON.parse(data) as Chunk;
      if (error) throw new Error(error.message);
      answer = {
        text: answer.text + (choices?.[0]?.delta?.content ?? ""),
        thinking: answer.thinking + (choices?.[0]?.delta?.reasoning_content ?? ""),
        citations: citations ?? answer.citations,
      };
    }
  }
  if (!whole) throw new Error(t("The answer was cut off.", "回答被中断。"));
}
