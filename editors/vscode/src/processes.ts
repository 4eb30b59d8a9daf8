import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

import { chooseFrom } from "./quickPick";

interface ProcessItem extends vscode.QuickPickItem {
  id: number;
  parent: number;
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
      parent: Number(/^PPid:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${id}/status`, "utf8"))?.[1]),
      python: /^python/.test(path.basename(executable)),
      label: [path.basename(first), ...rest].join(" ").trim(),
      description: String(id),
      detail: `${executable} in ${fs.readlinkSync(`/proc/${id}/cwd`)}`,
    };
  } catch {
    return undefined; // It has ended, or is not this user's to look at.
  }
}

/** Each Python process below its nearest Python ancestor, newer trees first; then the others. */
function asTree(all: ProcessItem[]): ProcessItem[] {
  const byId = new Map(all.map((item) => [item.id, item]));
  const pythonAbove = (item: ProcessItem): ProcessItem | undefined => {
    const parent = byId.get(item.parent);
    return parent && (parent.python ? parent : pythonAbove(parent));
  };
  const pythons = all.filter((item) => item.python).sort((a, b) => a.id - b.id);
  const rows = (item: ProcessItem, depth: number): ProcessItem[] => {
    const below = pythons.filter((each) => pythonAbove(each) === item).flatMap((each) => rows(each, depth + 1));
    const notes = [
      item.id,
      depth > 0 && `child of ${pythonAbove(item)?.id}`,
      below.length > 0 && `with ${below.length} below it`,
    ];
    const branch = depth > 0 ? `${"\u2003".repeat(depth - 1)}└ ` : "";
    return [{ ...item, label: branch + item.label, description: notes.filter(Boolean).join(", ") }, ...below];
  };
  const roots = pythons.filter((item) => !pythonAbove(item)).reverse();
  return [...roots.flatMap((root) => rows(root, 0)), ...all.filter((item) => !item.python).sort((a, b) => b.id - a.id)];
}

export async function pickProcess(): Promise<string | undefined> {
  const all = fs
    .readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => describe(Number(name)) ?? []);
  const list = vscode.window.createQuickPick<ProcessItem>();
  list.placeholder = "The process to attach to, with the Python processes below it";
  list.matchOnDescription = list.matchOnDetail = true;
  // Otherwise typing sorts workers above their parent. The published types lack this property.
  Object.assign(list, { sortByLabel: false });
  list.items = asTree(all);
  const chosen = await chooseFrom(list);
  return chosen && String(chosen.id);
}
