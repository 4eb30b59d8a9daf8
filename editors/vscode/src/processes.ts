import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

interface ProcessItem extends vscode.QuickPickItem {
  id: number;
  python: boolean;
}

function describe(id: number): ProcessItem | undefined {
  try {
    const user = process.getuid?.();
    if (user !== 0 && fs.statSync(`/proc/${id}`).uid !== user) return undefined;
    const [first, ...rest] = fs.readFileSync(`/proc/${id}/cmdline`, "utf8").split("\0");
    if (!first) return undefined;
    // The executable tells more than the first word, which setproctitle overwrites.
    const executable = fs.readlinkSync(`/proc/${id}/exe`);
    return {
      id,
      python: /^python/.test(path.basename(executable)),
      label: [path.basename(first), ...rest].join(" ").trim(),
      description: String(id),
      detail: `${executable} in ${fs.readlinkSync(`/proc/${id}/cwd`)}`,
    };
  } catch {
    return undefined; // It has ended, or is not this user's to look at.
  }
}

/** Lists Python processes first, and newer ones before older. */
export async function pickProcess(): Promise<string | undefined> {
  const items = fs
    .readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => describe(Number(name)) ?? [])
    .sort((a, b) => Number(b.python) - Number(a.python) || b.id - a.id);
  const chosen = await vscode.window.showQuickPick(items, {
    placeHolder: "The process to attach to",
    matchOnDescription: true,
    matchOnDetail: true,
  });
  return chosen && String(chosen.id);
}
