import * as vscode from "vscode";

import { MenuTarget, chooseExpression } from "./expression";
import { Coordinates, Kernels, tuple } from "./kernels";
import { selectedFrame } from "./selection";

/** One item of the answer to `sonde/lanes`. */
interface Lane {
  thread: Coordinates;
  value: string;
}

interface Row extends vscode.TreeItem {
  label: string;
  children?: Row[];
}

const storageKey = "lanes.1";

/** The Lanes view: chosen expressions, in each thread of the selected frame's warp or block. */
export class LanesView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private wholeBlock = false;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("sonde.lanes", { treeDataProvider: this });
  private readonly following: vscode.Disposable;

  constructor(
    private readonly storage: vscode.Memento,
    private readonly kernels: Kernels,
  ) {
    this.following = kernels.onDidChange(() => this.refresh());
  }

  async add(target?: MenuTarget): Promise<void> {
    const expression = await chooseExpression(target, {
      title: "The expression to show in each thread",
      placeHolder: "sum or x[i]",
    });
    if (!expression) return;
    await this.store([...new Set([...this.expressions, expression])]);
    await vscode.commands.executeCommand("sonde.lanes.focus");
  }

  async remove(row: Row): Promise<void> {
    await this.store(this.expressions.filter((expression) => expression !== row.label));
  }

  toggleBlock(): void {
    this.wholeBlock = !this.wholeBlock;
    this.refresh();
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  async getChildren(row?: Row): Promise<Row[]> {
    return row ? (row.children ?? []) : Promise.all(this.expressions.map((each) => this.read(each)));
  }

  dispose(): void {
    this.following.dispose();
    this.view.dispose();
    this.changed.dispose();
  }

  private get expressions(): string[] {
    return this.storage.get<string[]>(storageKey, []);
  }

  private async store(expressions: string[]): Promise<void> {
    await this.storage.update(storageKey, expressions);
    this.refresh();
  }

  private refresh(): void {
    const { focus } = this.kernels.state;
    const scope = this.wholeBlock ? "block" : "a warp of block";
    this.view.description = focus && `${scope} ${tuple(focus.block)}`;
    this.changed.fire();
  }

  private async read(expression: string): Promise<Row> {
    const row: Row = { id: expression, label: expression, contextValue: "expression" };
    const { focus } = this.kernels.state;
    const frame = selectedFrame();
    if (!focus || !frame) return { ...row, description: "no frame of a kernel is selected" };
    let lanes: Lane[];
    try {
      const question = { expression, frameId: frame.frameId, wholeBlock: this.wholeBlock };
      ({ lanes } = await frame.session.customRequest("sonde/lanes", question));
    } catch (error) {
      return { ...row, description: (error as Error).message };
    }
    const values = lanes.map((lane) => lane.value);
    return {
      ...row,
      description: new Set(values).size === 1 ? `${values[0]} in all` : values.slice(0, 32).join(", "),
      collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      children: lanes.map(({ thread, value }) => ({
        label: tuple(thread),
        description: value,
        iconPath: new vscode.ThemeIcon(tuple(thread) === tuple(focus.thread) ? "target" : "blank"),
        command: { title: "Focus", command: "sonde.focus", arguments: [focus.block, thread] },
      })),
    };
  }
}
