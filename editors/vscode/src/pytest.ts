// Debugging one pytest test.
import * as path from "node:path";
import * as vscode from "vscode";

import { entriesOf } from "./configuration";
import { findTests } from "./sourceScan";

export class TestLenses implements vscode.CodeLensProvider {
  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const wanted = vscode.workspace.getConfiguration("sonde").get("testCodeLens");
    if (!wanted || !/^test_|_test\.py$/.test(path.basename(document.fileName))) return [];
    return findTests(document.getText()).map(
      ({ line, id }) =>
        new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
          title: "Debug with Sonde",
          command: "sonde.debugTest",
          arguments: [document.uri, id],
        }),
    );
  }
}

/** With no `id`, the test at the cursor; outside every test, the whole file. */
export async function debugTest(file?: vscode.Uri, id?: unknown): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  file ??= editor?.document.uri;
  if (!file?.path.endsWith(".py")) throw new Error("Open the Python file that has the test.");
  if (typeof id !== "string" && editor) {
    const cursor = editor.selection.active.line;
    const tests = findTests(editor.document.getText());
    id = tests.filter(({ line, lastLine }) => line <= cursor && cursor <= lastLine).at(-1)?.id;
  }
  const folder = vscode.workspace.getWorkspaceFolder(file);
  const options = entriesOf(folder).find((entry) => entry.purpose?.includes("debug-test"));
  const test = id ? `${file.fsPath}::${id}` : file.fsPath;
  await vscode.debug.startDebugging(folder, {
    workspaceFolder: (folder?.uri ?? vscode.Uri.joinPath(file, "..")).fsPath,
    ...options,
    type: "sonde",
    request: "launch",
    name: `pytest ${path.basename(test)}`,
    purpose: ["debug-test"],
    program: test,
    module: undefined,
    args: undefined,
  });
}
