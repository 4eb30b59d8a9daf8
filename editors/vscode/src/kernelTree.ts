import * as vscode from "vscode";

import { Kernels, Launch, RunningKernel, ThreadRange, stateOf, threadsOf, tuple } from "./kernels";

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

class Node extends vscode.TreeItem {
  constructor(
    label: string,
    override description: string,
    readonly children: Node[] = [],
    open = true,
  ) {
    super(label, children.length === 0 ? None : open ? Expanded : Collapsed);
  }
}

function launchNode(launch: Launch, children: Node[] = []): Node {
  const geometry = `<<<${tuple(launch.grid)}, ${tuple(launch.block)}>>> on ${launch.device}`;
  const node = new Node(launch.name, geometry, children);
  node.tooltip = `Launch ${launch.id}, on stream ${launch.stream}`;
  return node;
}

function rangeNode(range: ThreadRange): Node {
  const node = new Node(threadsOf(range), stateOf(range));
  if (range.state !== "finished") {
    node.command = { title: "Focus", command: "sonde.focus", arguments: [range.block, range.first] };
  }
  return node;
}

function kernelNode(kernel: RunningKernel, focusedBlock: string): Node {
  const blocks = new Map<string, Node[]>();
  for (const range of kernel.threads) {
    const block = tuple(range.block);
    if (!blocks.has(block)) blocks.set(block, []);
    blocks.get(block)?.push(rangeNode(range));
  }
  return launchNode(
    kernel,
    [...blocks].map(([block, ranges]) => {
      const focused = block === focusedBlock;
      return new Node(`block ${block}`, focused ? "focus" : "", ranges, focused);
    }),
  );
}

/** The Kernels view: running kernels with their blocks and threads, then recent launches. */
export class KernelTree implements vscode.TreeDataProvider<Node> {
  readonly onDidChangeTreeData: vscode.Event<void>;

  constructor(private readonly kernels: Kernels) {
    this.onDidChangeTreeData = kernels.onDidChange;
  }

  getTreeItem(node: Node): Node {
    return node;
  }

  getChildren(node?: Node): Node[] {
    if (node) return node.children;
    const { kernels, launches, focus } = this.kernels.state;
    const newestFirst = [...launches].sort((a, b) => b.id - a.id).map((item) => launchNode(item));
    return [
      ...kernels.map((kernel) => kernelNode(kernel, tuple(focus?.block ?? []))),
      new Node("Recent launches", String(launches.length), newestFirst, kernels.length === 0),
    ];
  }
}
