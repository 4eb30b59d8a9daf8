// Only what needs the editor is done here. The adapter reads the attributes, for every editor.
import * as vscode from "vscode";

import { selectedInterpreter } from "./interpreter";
import { pickProcess } from "./processes";

type Entry = vscode.DebugConfiguration;
type Folder = vscode.WorkspaceFolder | undefined;

const acceptedTypes = ["sonde", "debugpy", "python", "pythoncpp", "cppdbg", "cuda-gdb"];

/** Copies, since settings are read-only views. */
export function entriesOf(folder: Folder): Entry[] {
  const entries = vscode.workspace.getConfiguration("launch", folder).get("configurations") ?? [];
  return JSON.parse(JSON.stringify(entries));
}

function openScripts(): vscode.Uri[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .flatMap((tab) => (tab.input instanceof vscode.TabInputText ? tab.input.uri : []))
    .filter((uri) => uri.path.endsWith(".py"));
}

/** F5 is often pressed in the .cpp or .cu file that got the last breakpoint. */
async function chooseScript(): Promise<vscode.Uri | undefined> {
  const active = vscode.window.activeTextEditor?.document;
  if (active?.languageId === "python" && !active.isUntitled) return active.uri;
  let scripts = [...new Map(openScripts().map((uri) => [uri.path, uri])).values()];
  if (scripts.length === 0) {
    scripts = await vscode.workspace.findFiles("**/*.py", "**/{site-packages,.*}/**", 500);
  }
  if (scripts.length === 0) {
    throw new Error('Open the Python script to debug, or name a "program" in launch.json.');
  }
  if (scripts.length === 1) return scripts[0];
  const items = scripts.map((uri) => ({ label: vscode.workspace.asRelativePath(uri), uri }));
  return (await vscode.window.showQuickPick(items, { placeHolder: "The script to debug" }))?.uri;
}

/** Writes a pythoncpp entry's halves in place, where VS Code fills in their variables. */
function inlineHalves(entry: Entry, folder: Folder): void {
  const named = (name: string): Entry => {
    const found = entriesOf(folder).find((other) => other.name === name);
    if (!found) throw new Error(`launch.json has no configuration called "${name}".`);
    return found;
  };
  if (entry.pythonConfig === "default") entry.entirePythonConfig ??= { program: "${file}" };
  if (entry.pythonLaunchName) entry.entirePythonConfig ??= named(entry.pythonLaunchName);
  if (entry.cppAttachName) entry.entireCppConfig ??= named(entry.cppAttachName);
  // It would open a picker for a process that Sonde starts itself.
  delete entry.entireCppConfig?.processId;
}

export class ConfigurationProvider implements vscode.DebugConfigurationProvider {
  async resolveDebugConfiguration(folder: Folder, entry: Entry): Promise<Entry | undefined> {
    if (entry.sondeParent) return entry; // The adapter wrote it, for a child process.
    if (!entry.request) {
      const script = await chooseScript();
      if (!script) return undefined;
      folder ??= vscode.workspace.getWorkspaceFolder(script);
      entry = { ...entry, type: "sonde", name: "Sonde", request: "launch", program: script.fsPath };
      entry.workspaceFolder = (folder?.uri ?? vscode.Uri.joinPath(script, "..")).fsPath;
    }
    entry.workspaceFolder ??= folder?.uri.fsPath;
    inlineHalves(entry, folder);
    const program: Entry = entry.entirePythonConfig ?? entry;
    if (entry.adapter !== undefined) return entry; // This machine's processes and paths are no use.
    if (program.coreDumpPath) return entry;
    if (program.request === "attach") {
      if (program.processId || program.connect || program.listen) return entry;
      program.processId = await pickProcess();
      return program.processId ? entry : undefined;
    }
    if (!program.externalConsole) program.console ??= "integratedTerminal";
    // By default a window's first session opens the Debug Console, which hides the program's prompts.
    if (program.console === "integratedTerminal") entry.internalConsoleOptions ??= "neverOpen";
    if (!program.pythonPath) program.python ??= await selectedInterpreter(folder?.uri);
    return entry;
  }
}

export async function openCore(file?: vscode.Uri): Promise<void> {
  file ??= (await vscode.window.showOpenDialog({ title: "The core file to open" }))?.[0];
  if (!file) return;
  const folder = vscode.workspace.getWorkspaceFolder(file) ?? vscode.workspace.workspaceFolders?.[0];
  const entry = { type: "sonde", name: "Sonde: Core", request: "launch", coreDumpPath: file.fsPath };
  await vscode.commands.executeCommand("workbench.view.debug");
  await vscode.debug.startDebugging(folder, entry);
}

/** Runs an entry that was written for another debugger, or with none, the current script. */
export async function debugEntry(): Promise<void> {
  const items = (vscode.workspace.workspaceFolders ?? []).flatMap((folder) =>
    entriesOf(folder)
      .filter((entry) => acceptedTypes.includes(entry.type))
      .map((entry) => ({ label: entry.name, description: entry.type, folder, entry })),
  );
  if (items.length === 0) {
    await vscode.debug.startDebugging(undefined, { type: "sonde", name: "Sonde", request: "" });
    return;
  }
  const chosen =
    items.length === 1
      ? items[0]
      : await vscode.window.showQuickPick(items, { placeHolder: "The configuration to debug" });
  if (!chosen) return;
  // On Restart, VS Code looks the name up in launch.json, and would resolve that entry for its own
  // debugger. Under a name that is not there, it repeats the first start.
  const { folder, entry } = chosen;
  const name = entry.type === "sonde" ? entry.name : `${entry.name} (Sonde)`;
  await vscode.debug.startDebugging(folder, { ...entry, name, type: "sonde" });
}
