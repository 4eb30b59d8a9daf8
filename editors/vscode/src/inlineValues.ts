import { setImmediate } from "node:timers/promises";
import * as vscode from "vscode";

import { namesInScope } from "./sourceScan";

const languages = ["c", "cpp", "cuda-cpp", "cuda", "hip"];
const longestValue = 40;

interface Variable {
  name: string;
  value: string;
  variablesReference: number;
}

async function childrenOf(session: vscode.DebugSession, variablesReference: number): Promise<Variable[]> {
  return (await session.customRequest("variables", { variablesReference })).variables;
}

/** The frame's variables, and the members that `wanted` has, such as `threadIdx.x`. */
async function valuesIn(
  session: vscode.DebugSession,
  frameId: number,
  wanted: string[],
): Promise<Map<string, string>> {
  const values = new Map<string, string>();
  const { scopes } = await session.customRequest("scopes", { frameId });
  for (const scope of scopes) {
    if (scope.expensive) continue;
    for (const { name, value, variablesReference } of await childrenOf(session, scope.variablesReference)) {
      if (values.has(name)) continue;
      values.set(name, value);
      if (!variablesReference || !wanted.some((path) => path.startsWith(`${name}.`))) continue;
      for (const member of await childrenOf(session, variablesReference)) {
        values.set(`${name}.${member.name}`, member.value);
      }
    }
  }
  return values;
}

/** The selected frame's variables, at the ends of the lines of C, C++ and kernels that name them. */
export class InlineValues implements vscode.InlineValuesProvider, vscode.Disposable {
  private registration?: vscode.Disposable;
  // A provider turns off VS Code's own inline values, which other debuggers' users rely on.
  private readonly following = vscode.debug.onDidChangeActiveDebugSession((session) => {
    if (session?.type === "sonde") {
      this.registration ??= vscode.languages.registerInlineValuesProvider(languages, this);
    } else {
      this.registration?.dispose();
      this.registration = undefined;
    }
  });

  async provideInlineValues(
    document: vscode.TextDocument,
    _visible: vscode.Range,
    { frameId, stoppedLocation }: vscode.InlineValueContext,
  ): Promise<vscode.InlineValue[]> {
    // This call can overtake the news of the selection: `activeStackItem` may be the last stop's.
    await setImmediate();
    const session = vscode.debug.activeDebugSession;
    const mentions = namesInScope(document.getText(), stoppedLocation.end.line).map((mention) => {
      const after = document.lineAt(mention.line).text.slice(mention.column + mention.name.length);
      return { ...mention, path: mention.name + (/^\.\w+\b(?!\s*\()/.exec(after)?.[0] ?? "") };
    });
    const paths = mentions.map(({ path }) => path);
    // It fails if the program has run on.
    const values = session && (await valuesIn(session, frameId, paths).catch(() => undefined));
    // VS Code leaves out a text that its line has already.
    return mentions.flatMap(({ line, column, name, path }) => {
      const shown = values?.has(path) ? path : name;
      const value = values?.get(shown);
      if (value === undefined) return [];
      const text = value.length > longestValue ? `${value.slice(0, longestValue)}…` : value;
      const range = new vscode.Range(line, column, line, column + shown.length);
      return new vscode.InlineValueText(range, `${shown} = ${text}`);
    });
  }

  dispose(): void {
    this.registration?.dispose();
    this.following.dispose();
  }
}
