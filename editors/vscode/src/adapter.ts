import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";

/** Starts `sonde dap`, or reaches the one that the entry's "adapter" names. */
export class AdapterFactory
  implements vscode.DebugAdapterDescriptorFactory, vscode.DebugAdapterTrackerFactory
{
  constructor(private readonly context: vscode.ExtensionContext) {}

  async createDebugAdapterDescriptor(
    session: vscode.DebugSession,
  ): Promise<vscode.DebugAdapterDescriptor> {
    const adapter: unknown = session.configuration.adapter;
    if (adapter === undefined) {
      // The console names files from there.
      const cwd = session.workspaceFolder?.uri.fsPath;
      return new vscode.DebugAdapterExecutable(await this.binary(), ["dap"], { cwd });
    }
    if (Array.isArray(adapter)) {
      const [command, ...words] = adapter.map(String);
      if (command) return new vscode.DebugAdapterExecutable(command, words);
    } else if (typeof adapter === "string" || typeof adapter === "number") {
      const port = /^(?:localhost:|127\.0\.0\.1:)?(\d+)$/.exec(String(adapter))?.[1];
      return port
        ? new vscode.DebugAdapterServer(Number(port), "127.0.0.1")
        : new vscode.DebugAdapterNamedPipeServer(String(adapter));
    }
    throw new Error('"adapter" must be a command as a list, a socket path or a port.');
  }

  /** VS Code says nothing when an adapter ends before its first word. */
  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    const adapter: unknown = session.configuration.adapter;
    let mute = Array.isArray(adapter);
    const report = (): void => {
      if (!mute) return;
      mute = false;
      const command = [adapter].flat().join(" ");
      void vscode.window.showErrorMessage(
        `Sonde did not answer through "${command}". Run that in a terminal to see why.`,
      );
    };
    return {
      onDidSendMessage: () => (mute = false),
      onError: report,
      onExit: report,
    };
  }

  async binary(): Promise<string> {
    const chosen = vscode.workspace.getConfiguration("sonde").get<string>("path");
    const binary = chosen || this.context.asAbsolutePath("bin/sonde");
    try {
      await promisify(execFile)(binary, ["--version"]);
    } catch (error) {
      const remedy = chosen ? "Correct" : "Install what it lacks, or name another binary in";
      throw new Error(`Sonde can't start: ${String(error).trim()}. ${remedy} "sonde.path".`);
    }
    return binary;
  }
}
