import * as vscode from "vscode";

import { Coordinates, Kernels, Launch, Place, stateOf, threadsOf, tuple } from "./kernels";
import { chooseFrom } from "./quickPick";

interface PlaceItem extends vscode.QuickPickItem {
  place: Place;
}

/** Reads "block 1 thread 7,2", with or without brackets. Bare numbers are a thread. */
function parsePlace(text: string): Place | undefined {
  const numbers = String.raw`(\d+(?: *, *\d+){0,2})`;
  const pattern = new RegExp(`^(?:b(?:lock)? *${numbers})?(?:(?:^| +)(?:t(?:hread)? *)?${numbers})?$`);
  const [, block, thread] = pattern.exec(text.toLowerCase().replace(/[()]/g, " ").trim()) ?? [];
  const read = (list?: string): Coordinates | undefined =>
    list === undefined ? undefined : [...list.split(",").map(Number), 0, 0].slice(0, 3);
  return block || thread ? { block: read(block), thread: read(thread) } : undefined;
}

const mostBlocksListed = 4096;

/** The blocks of the grid that are not on the device now. Typing reaches those past the limit. */
function otherBlocks({ grid }: Launch, onDevice: Set<string>): PlaceItem[] {
  const [width = 1, height = 1, depth = 1] = grid;
  const count = width * height * depth;
  const items = Array.from({ length: Math.min(count, mostBlocksListed) }, (_, number) => [
    number % width,
    Math.floor(number / width) % height,
    Math.floor(number / width / height),
  ])
    .filter((block) => !onDevice.has(tuple(block)))
    .map((block) => ({ label: `block ${tuple(block)}`, place: { block, thread: [0, 0, 0] } }));
  const label = count > mostBlocksListed ? `first ${mostBlocksListed} of ${count}` : "not running";
  return [{ label, kind: vscode.QuickPickItemKind.Separator, place: {} }, ...items];
}

/** The focused kernel thread in the status bar, and the list that opens from it. */
export class KernelPicker implements vscode.Disposable {
  private readonly status = vscode.window.createStatusBarItem(
    "kernelThread",
    vscode.StatusBarAlignment.Left,
  );

  constructor(private readonly kernels: Kernels) {
    this.status.name = "Kernel Thread";
    this.status.tooltip = "Change the kernel thread";
    this.status.command = "sonde.pickKernelThread";
    kernels.onDidChange(() => {
      const { focus } = kernels.state;
      if (!focus) return this.status.hide();
      const { name, device } = focus.launch;
      const place = `block ${tuple(focus.block)} thread ${tuple(focus.thread)}`;
      this.status.text = `$(chip) ${name} on ${device}: ${place}`;
      this.status.show();
    });
  }

  async pick(): Promise<void> {
    const { focus, kernels } = this.kernels.state;
    if (!focus) return;
    const threads = kernels.find((kernel) => kernel.id === focus.launch.id)?.threads ?? [];
    const ranges: PlaceItem[] = threads
      .filter((range) => range.state !== "finished")
      .map((range) => ({
        label: `block ${tuple(range.block)} ${threadsOf(range)}`,
        description: stateOf(range),
        place: { block: range.block, thread: range.first },
      }));
    ranges.push(...otherBlocks(focus.launch, new Set(threads.map((range) => tuple(range.block)))));
    const list = vscode.window.createQuickPick<PlaceItem>();
    list.title = `${focus.launch.name}<<<${tuple(focus.launch.grid)}, ${tuple(focus.launch.block)}>>>`;
    list.placeholder = "Choose, or type any thread: block 1 thread 7";
    list.items = ranges;
    list.onDidChangeValue((text) => {
      const typed = parsePlace(text);
      const place = { block: typed?.block ?? focus.block, thread: typed?.thread ?? focus.thread };
      const label = `block ${tuple(place.block)} thread ${tuple(place.thread)}`;
      list.items = typed ? [{ label, place, alwaysShow: true }] : ranges;
    });
    const chosen = await chooseFrom(list);
    if (chosen) await this.kernels.focus(chosen.place);
  }

  dispose(): void {
    this.status.dispose();
  }
}
