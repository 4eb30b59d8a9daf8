// Usage: package.mjs BUILD_FOLDER OUTPUT.vsix
// Packs the extension with the sonde binary and its support folder, laid out as an installation.
import { createVSIX } from "@vscode/vsce";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

if (process.argv.length !== 4) {
  console.error("Usage: package.mjs BUILD_FOLDER OUTPUT.vsix");
  process.exit(2);
}
// npm runs scripts in the package's folder, and keeps the caller's in INIT_CWD.
const [build, output] = process.argv
  .slice(2)
  .map((name) => path.resolve(process.env.INIT_CWD ?? ".", name));
const extension = fileURLToPath(new URL("..", import.meta.url));
const stage = fs.mkdtempSync(path.join(os.tmpdir(), "sonde-vsix-"));

function copy(folder, name) {
  fs.cpSync(path.join(folder, name), path.join(stage, name), { recursive: true, dereference: true });
}

// Each step of the walkthrough shows one section of the tutorial.
function writeWalkthrough() {
  const lesson = fs.readFileSync(path.join(build, "lib/sonde/tutorial/tutorial.md"), "utf8");
  fs.mkdirSync(path.join(stage, "walkthrough"));
  for (const section of lesson.split(/^## /m).slice(1)) {
    const name = section.split("\n")[0].toLowerCase().replaceAll(" ", "-");
    fs.writeFileSync(path.join(stage, "walkthrough", `${name}.md`), `## ${section}`);
  }
}

try {
  const tsc = path.join(extension, "node_modules/.bin/tsc");
  execFileSync(tsc, ["-p", extension, "--outDir", path.join(stage, "out")], { stdio: "inherit" });
  for (const name of ["package.json", "README.md", "styles", "syntaxes"]) copy(extension, name);
  for (const name of ["bin/sonde", "lib/sonde"]) copy(build, name);
  copy(path.join(extension, "../.."), "LICENSE");
  if (fs.existsSync(path.join(build, "share/doc/sonde/licences"))) {
    copy(path.join(build, "share/doc/sonde"), "licences");
  }
  writeWalkthrough();
  fs.writeFileSync(path.join(stage, ".vscodeignore"), "");
  fs.mkdirSync(path.dirname(output), { recursive: true });
  await createVSIX({
    cwd: stage,
    packagePath: output,
    target: "linux-x64",
    dependencies: false,
    allowMissingRepository: true,
  });
} finally {
  fs.rmSync(stage, { recursive: true });
}
