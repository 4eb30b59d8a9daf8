import * as vscode from "vscode";

import { AdapterFactory } from "./adapter";
import { ConfigurationProvider, debugEntry, openCore } from "./configuration";
import { selectedInterpreter } from "./interpreter";
import { KernelPicker } from "./kernelPicker";
import { KernelTree } from "./kernelTree";
import { Coordinates, Kernels } from "./kernels";
import { PlotPanel } from "./plotPanel";
import { pickProcess } from "./processes";
import { debugLesson, teachInTerminal } from "./tutorial";

export function activate(context: vscode.ExtensionContext): void {
  const { registerCommand } = vscode.commands;
  const configurations = new ConfigurationProvider();
  const adapters = new AdapterFactory(context);
  const kernels = new Kernels();
  const picker = new KernelPicker(kernels);
  const plots = new PlotPanel(context);
  context.subscriptions.push(
    plots,
    kernels,
    picker,
    vscode.debug.registerDebugConfigurationProvider("sonde", configurations),
    vscode.debug.registerDebugAdapterDescriptorFactory("sonde", adapters),
    vscode.debug.registerDebugAdapterTrackerFactory("sonde", adapters),
    vscode.debug.registerDebugAdapterTrackerFactory("sonde", kernels),
    vscode.window.registerTreeDataProvider("sonde.kernels", new KernelTree(kernels)),
    registerCommand("sonde.debugEntry", debugEntry),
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
    registerCommand("sonde.debugLesson", async (job: string) =>
      debugLesson(await adapters.binary(), job),
    ),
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
