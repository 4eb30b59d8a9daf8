import * as vscode from "vscode";

import { Selection, selectedFrame } from "./selection";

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

/** What the kernels of the selected frame's process are doing. */
export class Kernels implements vscode.Disposable {
  state = nothing;
  private generation = 0;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly subscriptions: vscode.Disposable[];

  constructor(selection: Selection) {
    this.subscriptions = [
      this.changed,
      selection.onDidChange((frame) => void this.refresh(frame)),
      vscode.debug.onDidChangeActiveDebugSession(() => {
        if (!selectedFrame()) this.publish(nothing);
      }),
    ];
  }

  async focus(place: Place): Promise<void> {
    const frame = selectedFrame();
    await frame?.session.customRequest("sonde/focus", { ...place, frameId: frame.frameId });
  }

  dispose(): void {
    for (const each of this.subscriptions) each.dispose();
  }

  private async refresh(frame?: vscode.DebugStackFrame): Promise<void> {
    const generation = ++this.generation;
    const state = await frame?.session.customRequest("sonde/kernels", { frameId: frame.frameId }).then(
      (answer: KernelState) => answer,
      () => undefined, // The program has run on.
    );
    if (generation !== this.generation) return;
    this.publish(state ?? { kernels: [], launches: this.state.launches });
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
