import * as vscode from "vscode";

/** What VS Code passes to a command in the menu of a variable or a watch. */
export interface MenuTarget {
  variable?: { evaluateName?: string };
  evaluateName?: string;
}

/** That of the variable or watch that was clicked. Otherwise it asks, offering the selected text. */
export async function chooseExpression(
  target: MenuTarget | undefined,
  question: vscode.InputBoxOptions,
): Promise<string | undefined> {
  const clicked = target?.variable?.evaluateName ?? target?.evaluateName;
  if (clicked) return clicked;
  const editor = vscode.window.activeTextEditor;
  const range = editor?.selection.isEmpty
    ? editor.document.getWordRangeAtPosition(editor.selection.active)
    : editor?.selection;
  return vscode.window.showInputBox({ ...question, value: range && editor?.document.getText(range) });
}
