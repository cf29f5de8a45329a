// Sends files as a job's working folder. docs/files.md has the formats.
import { ApiError, get, path, request } from "../../api/client";
import { bytesIn, sum } from "../../lib/format";
import { t } from "../../lib/language";

/** What the job's record calls it. On the node it has a path of its own. */
export const uploadedFolder = "/uploaded";
const pieceSize = 4 << 20;

async function digestOf(piece: Blob): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", await piece.arrayBuffer());
  return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Gives the `caller` of a job that works in a copy of them. */
export async function upload(files: File[]): Promise<object> {
  const { max_upload: most } = await get<{ max_upload: string }>("/uploads");
  if (sum(files, (file) => file.size) > bytesIn(most)) {
    throw new ApiError(
      400,
      t(`The files may have ${most} in all.`, `文件总大小不能超过 ${most}。`),
    );
  }
  const pieces = new Map<string, Blob>();
  const listing = ["gpuyard-listing 1", ""];
  for (const file of files) {
    let digests = "";
    for (let at = 0; at < file.size; at += pieceSize) {
      const piece = file.slice(at, at + pieceSize);
      const digest = await digestOf(piece);
      pieces.set(digest, piece);
      digests += digest;
    }
    // A browser tells no modes, and one of them may be the program.
    listing.push(
      `file 755 ${file.size} ${BigInt(file.lastModified) * 1_000_000n}`,
      file.name,
      digests,
    );
  }
  const begun = await request("POST", "/uploads", {
    body: new Blob(listing.map((field) => `${field}\0`)),
  });
  const { id, missing } = (await begun.json()) as { id: string; missing: string[] };
  for (const digest of missing) {
    const piece = pieces.get(digest)!;
    const length = new DataView(new ArrayBuffer(4));
    length.setUint32(0, piece.size);
    await request("PUT", path`/uploads/${id}`, { body: new Blob([length, piece]) });
  }
  return { workdir: uploadedFolder, upload: { folder: uploadedFolder, id, insisted: true } };
}
