// node embed.js FILE.cpp: builds the console, and writes the source that builds it into the server.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { argv } from "node:process";
import { gzipSync } from "node:zlib";
import { build } from "vite";

const mediaTypes = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

/** Those of the libraries that are built in, which ask to go wherever the libraries do. */
function licences(output) {
  const modules = output.flatMap((made) => made.moduleIds ?? []);
  const packages = modules.flatMap(
    (id) => /.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id.replace("\0", "")) ?? [],
  );
  const texts = [...new Set(packages)].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json")));
    const file = readdirSync(folder).find((one) => /^licen[cs]e/i.test(one));
    return `== ${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file)) : ""}`;
  });
  return { fileName: "assets/licences.txt", source: texts.join("\n\n") };
}

const source = argv[2];
const folder = join(dirname(source), "files");
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });

const { output } = await build({ logLevel: "warn", build: { write: false } });
const files = [...output, licences(output)].map((made, i) => {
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
