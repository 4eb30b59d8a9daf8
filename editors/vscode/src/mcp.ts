import * as vscode from "vscode";

import { AdapterFactory } from "./adapter";

/** What VS Code has from 1.101 on. The extension also runs in older ones, so it is built without. */
interface McpApi {
  lm?: {
    registerMcpServerDefinitionProvider?(
      id: string,
      provider: { provideMcpServerDefinitions(): Promise<object[]> },
    ): vscode.Disposable;
  };
  McpStdioServerDefinition: new (label: string, command: string, args: string[]) => { cwd?: vscode.Uri };
}

/** Offers `sonde mcp` to the editor's coding assistant. */
export function registerMcpServer(adapters: AdapterFactory): vscode.Disposable[] {
  const api = vscode as unknown as McpApi;
  const registration = api.lm?.registerMcpServerDefinitionProvider?.("sonde", {
    async provideMcpServerDefinitions() {
      const server = new api.McpStdioServerDefinition("Sonde", await adapters.binary(), ["mcp"]);
      server.cwd = vscode.workspace.workspaceFolders?.[0]?.uri;
      return [server];
    },
  });
  return registration ? [registration] : [];
}
