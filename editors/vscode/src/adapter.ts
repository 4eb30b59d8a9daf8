import * as fs from "node:fs";
import * as vscode from "vscode";

/** Starts `sonde dap`, or reaches the one that the entry's "adapter" names. */
export class AdapterFactory implements vscode.DebugAdapterDescriptorFactory {
  constructor(private readonly context: vscode.ExtensionContext) {}

  createDebugAdapterDescriptor(session: vscode.DebugSession): vscode.DebugAdapterDescriptor {
    const adapter: unknown = session.configuration.adapter;
    if (adapter === undefined) {
      return new vscode.DebugAdapterExecutable(this.binary(), ["dap"]);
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

  private binary(): string {
    const chosen = vscode.workspace.getConfiguration("sonde").get<string>("path");
    const binary = chosen || this.context.asAbsolutePath("bin/sonde");
    try {
      fs.accessSync(binary, fs.constants.X_OK);
    } catch {
      const remedy = chosen ? 'Correct the setting "sonde.path"' : "Install the extension again";
      throw new Error(`${binary} is missing or not executable. ${remedy}.`);
    }
    return binary;
  }
}
