// The walkthrough's buttons.
import { execFile } from "node:child_process";
import * as os from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

function parentFolder(): string {
  return vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? os.homedir();
}

/** Through a shell, since a terminal closes with its program and would take the last words along. */
export function teachInTerminal(binary: string): void {
  const terminal = vscode.window.createTerminal({ name: "Tutorial", cwd: parentFolder() });
  terminal.show();
  terminal.sendText(`'${binary.replaceAll("'", "'\\''")}' tutorial`);
}

async function build(binary: string, folder: string): Promise<void> {
  const options = { location: vscode.ProgressLocation.Notification, title: "Building the lesson" };
  try {
    await vscode.window.withProgress(options, () =>
      promisify(execFile)(binary, ["tutorial", "--build", folder]),
    );
  } catch (error) {
    throw new Error((error as { stderr?: string }).stderr || String(error));
  }
}

function breakAtTheBlur(script: vscode.TextDocument): void {
  const { line } = script.positionAt(script.getText().indexOf("ops.blur("));
  const isThere = (each: vscode.Breakpoint): boolean =>
    each instanceof vscode.SourceBreakpoint &&
    each.location.uri.path === script.uri.path &&
    each.location.range.start.line === line;
  vscode.debug.removeBreakpoints(vscode.debug.breakpoints.filter(isThere));
  const place = new vscode.Location(script.uri, new vscode.Position(line, 0));
  vscode.debug.addBreakpoints([new vscode.SourceBreakpoint(place)]);
}

let starting: Promise<void> | undefined;

/** `job` is blur, crash or hang. A second click while the first is starting joins it. */
export function debugLesson(binary: Promise<string>, job: string): Promise<void> {
  starting ??= binary.then((file) => startLesson(file, job)).finally(() => (starting = undefined));
  return starting;
}

async function startLesson(binary: string, job: string): Promise<void> {
  const folder = path.join(parentFolder(), "sonde-tutorial");
  const program = path.join(folder, "main.py");
  const earlier = vscode.debug.activeDebugSession;
  if (earlier?.configuration.program === program) await vscode.debug.stopDebugging(earlier);
  await build(binary, folder);
  // Sources then open beside the walkthrough, and not over it.
  const editor = await vscode.window.showTextDocument(vscode.Uri.file(program), {
    viewColumn: vscode.ViewColumn.Two,
  });
  if (job === "blur") breakAtTheBlur(editor.document);
  // On a small screen the panel would hide the walkthrough's steps.
  await vscode.commands.executeCommand("workbench.action.closePanel");
  await vscode.debug.startDebugging(vscode.workspace.workspaceFolders?.[0], {
    type: "sonde",
    name: `Tutorial: ${job}`,
    request: "launch",
    program,
    args: [job],
    cwd: folder,
    console: "internalConsole",
    internalConsoleOptions: "neverOpen",
  });
}
