// Settings, which change as `gpuyard apply` changes them.
import { t } from "../lib/language";
import { ApiError, ask, get, isUnanswered, path, send } from "./client";
import { useList } from "./live";

export interface Applied {
  settings: { kind: string; name: string; effect: string; difference: string[] }[];
  jobs: { id: string | null; name: string }[];
  warnings: string[];
}

function fileOf(text: string) {
  return { files: [{ name: "", text }] };
}

export function applyText(text: string, dryRun = false): Promise<Applied> {
  return dryRun
    ? ask<Applied>("/apply", { ...fileOf(text), dry_run: true })
    : send<Applied>("POST", "/apply", fileOf(text));
}

/** Refuses a name that is taken, since applying would replace what has it. */
export async function createDocument(kind: string, fields: object): Promise<Applied> {
  const text = JSON.stringify({ kind, ...fields });
  const again = isUnanswered("POST", "/apply", fileOf(text)); // then it may be taken by this very one
  if (!again && (await applyText(text, true)).settings[0]?.effect !== "created") {
    throw new ApiError(409, t("This name is taken.", "该名称已被使用。"), "name");
  }
  return applyText(text);
}

/** Keeps the fields that are not given as they are now. One that is undefined is taken out. */
export async function changeDocument(kind: string, name: string, fields: object) {
  const stored = await get<object>(path`/documents/${kind}/${name}`);
  return applyText(JSON.stringify({ ...stored, ...fields }));
}

/** Changes the document `existing`, or makes one with the name that `fields` has. */
export function saveDocument(kind: string, existing: string | undefined, fields: object) {
  return existing ? changeDocument(kind, existing, fields) : createDocument(kind, fields);
}

export function deleteDocument(kind: string, name: string): Promise<unknown> {
  return send("DELETE", path`/documents/${kind}/${name}`);
}

export function useDocuments<T = { name: string }>(kind: string, enabled = true) {
  return useList<T>(path`/documents/${kind}`, undefined, { every: 10, enabled });
}

export function useNames(kind: string, enabled = true): string[] {
  return useDocuments(kind, enabled).data?.map((document) => document.name) ?? [];
}
