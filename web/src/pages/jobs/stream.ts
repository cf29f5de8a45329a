// A stream into a job, over a WebSocket. docs/api.md has its frames.
import { keyedUrl } from "../../api/client";
import type { Query } from "../../api/client";

const frame = {
  out: 1,
  err: 2,
  note: 3,
  opened: 4,
  refused: 5,
  exit: 7,
  taken: 8,
  input: 17,
  resize: 19,
};
const window = 1 << 20;
const largestInput = 32 << 10;

export type Ending = { refused: string } | { exit: string } | { cut: true };

interface Events {
  opened: () => void;
  /** Call `taken` once it has been shown. */
  output: (bytes: Uint8Array | string, taken?: () => void) => void;
  ended: (how: Ending) => void;
}

const encode = (text: string) => new TextEncoder().encode(text);
const decode = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

function joined(one: Uint8Array, other: Uint8Array): Uint8Array<ArrayBuffer> {
  const both = new Uint8Array(one.length + other.length);
  both.set(one);
  both.set(other, one.length);
  return both;
}

export function openStream(route: string, query: Query, events: Events) {
  const socket = new WebSocket(`wss://${location.host}${keyedUrl(route, query)}`);
  socket.binaryType = "arraybuffer";
  let received: Uint8Array = new Uint8Array();
  let unsent: Uint8Array = new Uint8Array();
  let room = 0;
  let ending: Ending = { cut: true };

  const send = (kind: number, payload: Uint8Array) => {
    const { length } = payload;
    const head = Uint8Array.of(kind, length >> 16, length >> 8, length);
    if (socket.readyState === WebSocket.OPEN) socket.send(joined(head, payload));
  };
  const sendInput = (more: Uint8Array = new Uint8Array()) => {
    unsent = joined(unsent, more);
    for (let size; (size = Math.min(unsent.length, room, largestInput)) > 0; room -= size) {
      send(frame.input, unsent.subarray(0, size));
      unsent = unsent.subarray(size);
    }
  };
  const take = (kind: number, payload: Uint8Array) => {
    if (kind === frame.out || kind === frame.err) {
      events.output(payload, () => send(frame.taken, encode(String(payload.length))));
    } else if (kind === frame.note) {
      events.output(`\r\n${decode(payload).replaceAll("\n", "\r\n")}`);
    } else if (kind === frame.opened || kind === frame.taken) {
      room = kind === frame.opened ? window : room + Number(decode(payload));
      sendInput();
      if (kind === frame.opened) events.opened();
    } else if (kind === frame.refused || kind === frame.exit) {
      ending = kind === frame.exit ? { exit: decode(payload) } : { refused: decode(payload) };
      socket.close();
    }
  };

  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    received = joined(received, typeof data === "string" ? encode(data) : new Uint8Array(data));
    while (received.length >= 4) {
      const end = 4 + ((received[1]! << 16) | (received[2]! << 8) | received[3]!);
      if (received.length < end) break;
      take(received[0]!, received.subarray(4, end));
      received = received.subarray(end);
    }
  };
  socket.onclose = () => events.ended(ending);

  return {
    type: (input: string | Uint8Array) =>
      sendInput(typeof input === "string" ? encode(input) : input),
    resize: (rows: number, columns: number) =>
      send(frame.resize, encode(JSON.stringify({ rows, columns }))),
    close() {
      socket.onclose = socket.onmessage = null;
      if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
      else socket.close();
    },
  };
}
