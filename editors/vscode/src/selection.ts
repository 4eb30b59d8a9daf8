import * as vscode from "vscode";

/** The frame that is selected in the Call Stack, if it is one of Sonde's. */
export function selectedFrame(): vscode.DebugStackFrame | undefined {
  const item = vscode.debug.activeStackItem;
  return item instanceof vscode.DebugStackFrame && item.session.type === "sonde" ? item : undefined;
}

interface Message {
  event?: string;
  command?: string;
  success?: boolean;
  arguments?: { context?: string };
}

const resumingRequests = ["continue", "next", "stepIn", "stepOut"];

/** Tells every view when what it shows may have changed: the frame, or a value in it. */
export class Selection implements vscode.DebugAdapterTrackerFactory, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.DebugStackFrame | undefined>();
  /** With no frame, the program runs or has ended. */
  readonly onDidChange = this.changed.event;
  private commandMoves = false;
  private readonly following = vscode.debug.onDidChangeActiveStackItem(() => {
    const frame = selectedFrame();
    this.changed.fire(frame);
    if (!frame || !this.commandMoves) return;
    // VS Code gives the keyboard to the source at each stop, where the next command would be an edit.
    this.commandMoves = false;
    void vscode.commands.executeCommand("workbench.debug.action.focusRepl");
  });

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    const isSelected = (): boolean => vscode.debug.activeDebugSession === session;
    let inConsoleCommand = false;
    return {
      onWillReceiveMessage: (message: Message) => {
        if (message.command === "evaluate" && message.arguments?.context === "repl") {
          inConsoleCommand = true;
        }
      },
      onDidSendMessage: (message: Message) => {
        if (message.command === "evaluate") inConsoleCommand = false;
        if (message.event === "continued" && inConsoleCommand) this.commandMoves = true;
        if (!isSelected()) return;
        if (message.event === "invalidated") this.changed.fire(selectedFrame());
        const resumed = message.success && resumingRequests.includes(message.command ?? "");
        if (resumed || message.event === "continued") this.changed.fire(undefined);
      },
      onWillStopSession: () => {
        this.commandMoves = false;
        if (isSelected()) this.changed.fire(undefined);
      },
    };
  }

  dispose(): void {
    this.following.dispose();
    this.changed.dispose();
  }
}
