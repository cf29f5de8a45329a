// Records of services and knowledge bases, as far as the console reads them.

export interface Replica {
  job: string;
  state: "queued" | "starting" | "ready" | "leaving" | "unwell" | "draining" | "stopping";
  reason?: string | null;
  node?: string | null;
  gpus?: string | null;
  in_flight: number;
}

export interface Service {
  name: string;
  team: string;
  protocol: "openai" | "http";
  url: string;
  state: "starting" | "ready" | "degraded" | "updating" | "sleeping" | "failing" | "stopped";
  ready: number;
  wanted: number;
  range: { min: number; max: number };
  token_prices: { input: string; output: string };
  simulated: boolean;
  in_flight: number;
  waiting: number;
  answered: number;
  failed: number;
  first_token?: { p95: number } | null;
  setback?: { job?: string; reason: string } | null;
  rolled_back?: string | null;
  cost?: string | null;
  replicas?: Replica[];
}

export interface KnowledgeBase {
  name: string;
  team: string;
  embedding?: string | null;
  documents: number;
  reading: number;
  failed: number;
  passages: number;
  reading_trouble?: string | null;
  trouble?: string | null;
}

export interface Citation {
  index: number;
  document: string;
  page: number | null;
  heading: string | null;
  text: string;
}
