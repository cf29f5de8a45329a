// node embed.js FILE.cpp: builds the console, and writes the source that builds it into the server.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { argv } from "node:process";
import { gzipSync } from "node:zlib";
import { build } from "vite";

const mediaTypes = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const source = argv[2];
const folder = join(dirname(source), "files");
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });

const { output } = await build({ logLevel: "warn", build: { write: false } });
const files = output.map((made, i) => {
  const isPage = made.fileName === "index.html";
  const type = mediaTypes[extname(made.fileName)];
  if (!type) throw new Error(`no media type is known for ${made.fileName}`);
  const plain = made.code ?? made.source;
  const file = join(folder, basename(made.fileName));
  writeFileSync(file, isPage ? plain : gzipSync(plain, { level: 9 }));
  const name = `gpuyard_console_${i}`;
  const assembly = `.pushsection .rodata\n${name}: .incbin ${JSON.stringify(file)}\n${name}_end:\n.popsection`;
  return {
    bytes: `asm(${JSON.stringify(assembly)});\nextern "C" const char ${name}[], ${name}_end[];`,
    row: `      File{"/${isPage ? "" : made.fileName}", "${type}", {${name}, ${name}_end}},`,
  };
});

writeFileSync(
  source,
  `#include "console/files.h"

${files.map((file) => file.bytes).join("\n")}

std::span<const gpuyard::console::File> gpuyard::console::files() {
  static const File all[] = {
${files.map((file) => file.row).join("\n")}
  };
  return all;
}
`,
);
