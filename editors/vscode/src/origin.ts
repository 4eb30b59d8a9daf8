import * as vscode from "vscode";

import type { CellQuestion } from "./plotMessages";
import { selectedFrame } from "./selection";

/** The answer to `sonde/origin`. */
interface Origin {
  description: string;
  frames: { name: string; path: string; line: number }[];
  canGoBack: boolean;
}

interface Choice extends vscode.QuickPickItem {
  act(): Thenable<unknown>;
}

function openLine(path: string, line: number): Thenable<unknown> {
  const selection = new vscode.Range(line - 1, 0, line - 1, 0);
  return vscode.window.showTextDocument(vscode.Uri.file(path), {
    selection,
    viewColumn: vscode.ViewColumn.One,
  });
}

/** Names the write that gave a cell its value, and offers its lines and the way back to it. */
export async function showOrigin(cell: CellQuestion): Promise<void> {
  const frame = selectedFrame();
  if (!frame) return void vscode.window.showInformationMessage("Stop the program first.");
  const question = { ...cell, frameId: frame.frameId };
  try {
    const origin = (await frame.session.customRequest("sonde/origin", question)) as Origin;
    const choices: Choice[] = origin.frames.map(({ name, path, line }) => ({
      label: name,
      description: `${vscode.workspace.asRelativePath(path)}:${line}`,
      act: () => openLine(path, line),
    }));
    if (origin.canGoBack) {
      choices.unshift({
        label: "Go back to this write",
        act: () => frame.session.customRequest("sonde/goToWrite", question),
      });
    }
    const title = `[${cell.row}, ${cell.column}]: ${origin.description}`;
    await (await vscode.window.showQuickPick(choices, { title, ignoreFocusOut: true }))?.act();
  } catch (error) {
    // A notification would make a link of "[text](address)".
    void vscode.window.showErrorMessage((error as Error).message.replaceAll("](", "] ("));
  }
}
