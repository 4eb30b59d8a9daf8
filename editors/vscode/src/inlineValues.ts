import * as vscode from "vscode";

import { Selection, selectedFrame } from "./selection";
import { namesInScope } from "./sourceScan";

const languages = ["c", "cpp", "cuda-cpp", "cuda", "hip"];
const longestValue = 40;

async function valuesIn(session: vscode.DebugSession, frameId: number): Promise<Map<string, string>> {
  const values = new Map<string, string>();
  const { scopes } = await session.customRequest("scopes", { frameId });
  for (const { expensive, variablesReference } of scopes) {
    if (expensive) continue;
    const { variables } = await session.customRequest("variables", { variablesReference });
    for (const { name, value } of variables) if (!values.has(name)) values.set(name, value);
  }
  return values;
}

/** The selected frame's variables, at the ends of the lines of C, C++ and kernels that name them. */
export class InlineValues implements vscode.InlineValuesProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeInlineValues = this.changed.event;
  private registration?: vscode.Disposable;
  private readonly subscriptions: vscode.Disposable[];

  constructor(selection: Selection) {
    this.subscriptions = [
      this.changed,
      selection.onDidChange(() => this.changed.fire()),
      // A provider turns off VS Code's own inline values, which other debuggers' users rely on.
      vscode.debug.onDidChangeActiveDebugSession((session) => {
        this.registration?.dispose();
        if (session?.type !== "sonde") return;
        this.registration = vscode.languages.registerInlineValuesProvider(languages, this);
      }),
    ];
  }

  async provideInlineValues(
    document: vscode.TextDocument,
    _visible: vscode.Range,
    { frameId, stoppedLocation }: vscode.InlineValueContext,
  ): Promise<vscode.InlineValue[]> {
    const session = selectedFrame()?.session;
    // It fails if the program has run on.
    const values = session && (await valuesIn(session, frameId).catch(() => undefined));
    const shown = new Set<string>();
    return namesInScope(document.getText(), stoppedLocation.end.line).flatMap(({ line, column, name }) => {
      const value = values?.get(name);
      if (value === undefined || shown.has(`${line} ${name}`)) return [];
      shown.add(`${line} ${name}`);
      const text = value.length > longestValue ? `${value.slice(0, longestValue)}…` : value;
      const range = new vscode.Range(line, column, line, column + name.length);
      return new vscode.InlineValueText(range, `${name} = ${text}`);
    });
  }

  dispose(): void {
    this.registration?.dispose();
    for (const each of this.subscriptions) each.dispose();
  }
}
