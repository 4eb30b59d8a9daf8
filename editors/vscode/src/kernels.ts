import * as vscode from "vscode";

export type Coordinates = number[];

export interface Launch {
  id: number;
  name: string;
  device: string;
  grid: Coordinates;
  block: Coordinates;
  stream: number;
}

export interface ThreadRange {
  block: Coordinates;
  first: Coordinates;
  last: Coordinates;
  count: number;
  state: string;
  source?: { name: string };
  line?: number;
}

export interface RunningKernel extends Launch {
  threads: ThreadRange[];
}

/** The answer to `sonde/kernels`. */
export interface KernelState {
  kernels: RunningKernel[];
  launches: Launch[];
  focus?: { launch: Launch; block: Coordinates; thread: Coordinates };
}

export interface Place {
  block?: Coordinates;
  thread?: Coordinates;
}

export function tuple(coordinates: Coordinates): string {
  return `(${coordinates.join(",")})`;
}

export function threadsOf(range: ThreadRange): string {
  return range.count === 1
    ? `thread ${tuple(range.first)}`
    : `threads ${tuple(range.first)} to ${tuple(range.last)}`;
}

export function stateOf(range: ThreadRange): string {
  return range.source ? `${range.state} at ${range.source.name}:${range.line}` : range.state;
}

const nothing: KernelState = { kernels: [], launches: [] };
const resumingRequests = ["continue", "next", "stepIn", "stepOut"];

/** What the kernels of the session that stopped or was selected last are doing. */
export class Kernels implements vscode.DebugAdapterTrackerFactory, vscode.Disposable {
  state = nothing;
  private session?: vscode.DebugSession;
  private generation = 0;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly following = vscode.debug.onDidChangeActiveDebugSession((session) => {
    if (session?.type === "sonde" && session !== this.session) void this.refresh(session);
  });

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    return {
      onDidSendMessage: (message: { event?: string; command?: string; success?: boolean }) => {
        if (message.event === "stopped") void this.refresh(session);
        const resumed = message.success && resumingRequests.includes(message.command ?? "");
        if (session === this.session && (resumed || message.event === "continued")) {
          this.publish({ kernels: [], launches: this.state.launches });
        }
      },
      onWillStopSession: () => {
        if (session === this.session) this.publish(nothing);
      },
    };
  }

  async focus(place: Place): Promise<void> {
    await this.session?.customRequest("sonde/focus", place);
  }

  dispose(): void {
    this.following.dispose();
    this.changed.dispose();
  }

  private async refresh(session: vscode.DebugSession): Promise<void> {
    if (session !== this.session) this.publish(nothing);
    this.session = session;
    const generation = ++this.generation;
    const state = await session.customRequest("sonde/kernels").then(
      (answer: KernelState) => answer,
      () => undefined, // The program has run on.
    );
    if (state && generation === this.generation) this.publish(state);
  }

  private publish(state: KernelState): void {
    this.generation++;
    this.state = state;
    const any = state.kernels.length + state.launches.length > 0;
    void vscode.commands.executeCommand("setContext", "sonde.hasKernels", any);
    void vscode.commands.executeCommand("setContext", "sonde.inKernel", state.focus !== undefined);
    this.changed.fire();
  }
}
