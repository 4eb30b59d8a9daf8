import * as vscode from "vscode";

/** Shows the list until the user accepts an item or leaves, and then disposes of it. */
export async function chooseFrom<Item extends vscode.QuickPickItem>(
  list: vscode.QuickPick<Item>,
): Promise<Item | undefined> {
  const chosen = await new Promise<Item | undefined>((resolve) => {
    list.onDidAccept(() => resolve(list.selectedItems[0]));
    list.onDidHide(() => resolve(undefined));
    list.show();
  });
  list.dispose();
  return chosen;
}
