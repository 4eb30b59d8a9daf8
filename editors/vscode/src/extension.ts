import * as vscode from "vscode";

import { AdapterFactory } from "./adapter";
import { ConfigurationProvider, debugEntry, openCore } from "./configuration";
import { InlineValues } from "./inlineValues";
import { selectedInterpreter } from "./interpreter";
import { KernelPicker } from "./kernelPicker";
import { KernelTree } from "./kernelTree";
import { Coordinates, Kernels } from "./kernels";
import { LanesView } from "./lanes";
import { registerMcpServer } from "./mcp";
import { PlotPanel } from "./plotPanel";
import { pickProcess } from "./processes";
import { TestLenses, debugTest } from "./pytest";
import { Selection } from "./selection";
import { debugLesson, teachInTerminal } from "./tutorial";

export function activate(context: vscode.ExtensionContext): void {
  const { registerCommand } = vscode.commands;
  const configurations = new ConfigurationProvider();
  const adapters = new AdapterFactory(context);
  const selection = new Selection();
  const kernels = new Kernels(selection);
  const lanes = new LanesView(context.workspaceState, kernels);
  const picker = new KernelPicker(kernels);
  const plots = new PlotPanel(context, selection);
  context.subscriptions.push(
    selection,
    plots,
    lanes,
    new InlineValues(),
    ...registerMcpServer(adapters),
    kernels,
    picker,
    vscode.debug.registerDebugConfigurationProvider("sonde", configurations),
    vscode.debug.registerDebugAdapterDescriptorFactory("sonde", adapters),
    vscode.debug.registerDebugAdapterTrackerFactory("sonde", adapters),
    vscode.debug.registerDebugAdapterTrackerFactory("sonde", selection),
    vscode.window.registerTreeDataProvider("sonde.kernels", new KernelTree(kernels)),
    registerCommand("sonde.debugEntry", debugEntry),
    vscode.languages.registerCodeLensProvider({ language: "python" }, new TestLenses()),
    registerCommand("sonde.debugTest", debugTest),
    registerCommand("sonde.lanes.add", lanes.add, lanes),
    registerCommand("sonde.lanes.remove", lanes.remove, lanes),
    registerCommand("sonde.lanes.toggleBlock", lanes.toggleBlock, lanes),
    registerCommand("sonde.attach", () =>
      vscode.debug.startDebugging(vscode.workspace.workspaceFolders?.[0], {
        type: "sonde",
        name: "Sonde: Attach",
        request: "attach",
      }),
    ),
    registerCommand("sonde.openCore", openCore),
    registerCommand("sonde.plot", plots.show, plots),
    registerCommand("sonde.tutorial", async () => teachInTerminal(await adapters.binary())),
    registerCommand("sonde.debugLesson", (job: string) => debugLesson(adapters.binary(), job)),
    registerCommand("sonde.pickKernelThread", () => picker.pick()),
    registerCommand("sonde.focus", (block: Coordinates, thread: Coordinates) =>
      kernels.focus({ block, thread }),
    ),
    // These fill in the ${command:...} variables of other debuggers' entries.
    registerCommand("sonde.pickProcess", pickProcess),
    registerCommand("sonde.pickArguments", () =>
      vscode.window.showInputBox({ title: "The program's arguments", ignoreFocusOut: true }),
    ),
    registerCommand("sonde.interpreter", async (entry?: vscode.DebugConfiguration) => {
      const folder: unknown = entry?.workspaceFolder;
      const uri = typeof folder === "string" ? vscode.Uri.file(folder) : undefined;
      return (await selectedInterpreter(uri)) ?? "python3";
    }),
  );
}
