import * as vscode from "vscode";

import { MenuTarget, chooseExpression } from "./expression";
import { showOrigin } from "./origin";
import type { CellQuestion, News, Question } from "./plotMessages";
import { Selection, selectedFrame } from "./selection";

/** A tensor's heat map, histogram and grid. Like a watch, it follows the selected frame. */
export class PlotPanel implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  private expression = "";
  private readonly following: vscode.Disposable;

  constructor(
    private readonly context: vscode.ExtensionContext,
    selection: Selection,
  ) {
    this.following = selection.onDidChange((frame) =>
      this.post({ kind: frame ? "stopped" : "running" }),
    );
  }

  async show(target?: MenuTarget): Promise<void> {
    const expression = await chooseExpression(target, {
      title: "The tensor or array to plot",
      placeHolder: "weights, x[0, 2:8] or pointer@(rows, columns)",
    });
    if (!expression) return;
    this.expression = expression;
    this.panel ??= this.create();
    this.panel.reveal(undefined, true);
    this.post({ kind: "show", expression });
  }

  dispose(): void {
    this.following.dispose();
    this.panel?.dispose();
  }

  private create(): vscode.WebviewPanel {
    const root = this.context.extensionUri;
    const panel = vscode.window.createWebviewPanel(
      "sonde.plot",
      "Plot",
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [root] },
    );
    const { webview } = panel;
    const address = (path: string): string =>
      webview.asWebviewUri(vscode.Uri.joinPath(root, path)).toString();
    const source = webview.cspSource;
    // The program's text reaches the page in messages only, and is never read as markup.
    webview.html = `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; style-src ${source}; script-src ${source}">
      <link rel="stylesheet" href="${address("styles/plot.css")}"></head><body>
      <header><input id="expression" aria-label="Expression" spellcheck="false">
        <span id="index"></span></header>
      <p id="status" role="status"></p>
      <main hidden><p id="statistics"></p>
        <div id="charts">
          <figure><div id="frame"><canvas id="map" aria-label="Heat map"></canvas>
            <div id="outline"></div></div><figcaption id="legend"></figcaption></figure>
          <figure><div id="histogram" aria-label="Histogram"></div>
            <figcaption><span id="least"></span><span id="greatest"></span></figcaption></figure>
        </div>
        <p><label>Row <input id="row" type="number" min="0" value="0"></label>
          <label>Column <input id="column" type="number" min="0" value="0"></label>
          <button id="origin" title="Click a cell first" disabled>Who wrote this?</button>
          <span id="chosen"></span></p>
        <div id="window"><table id="grid" tabindex="0" aria-label="Elements"></table></div></main>
      <script src="${address("out/plotPage.js")}"></script></body></html>`;
    webview.onDidReceiveMessage((message: Question | CellQuestion | "ready") => {
      if (message === "ready") this.post({ kind: "show", expression: this.expression });
      else if ("serial" in message) void this.answer(message);
      else void showOrigin(message);
    });
    panel.onDidDispose(() => (this.panel = undefined));
    return panel;
  }

  private async answer({ serial, expression, index, window }: Question): Promise<void> {
    this.expression = expression;
    if (this.panel) this.panel.title = `Plot: ${expression}`;
    try {
      const frame = selectedFrame();
      if (!frame) throw new Error("Stop the program to see its values.");
      const body: unknown = await frame.session.customRequest(
        window ? "sonde/cells" : "sonde/picture",
        { expression, index, frameId: frame.frameId, ...window },
      );
      this.post({ kind: "answer", serial, body });
    } catch (error) {
      this.post({ kind: "answer", serial, error: (error as Error).message });
    }
  }

  private post(news: News): void {
    void this.panel?.webview.postMessage(news);
  }
}
