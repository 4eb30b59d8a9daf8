// The script of the plot panel's page. It is no module, so it imports only types.
type Picture = import("./plotMessages").Picture;
type GridWindow = import("./plotMessages").GridWindow;
type News = import("./plotMessages").News;
type Question = import("./plotMessages").Question;
type CellQuestion = import("./plotMessages").CellQuestion;
type Colour = [number, number, number];

declare function acquireVsCodeApi(): { postMessage(message: Question | CellQuestion | "ready"): void };

const host = acquireVsCodeApi();
const part = <T extends HTMLElement>(id: string): T => document.getElementById(id) as T;
const field = (id: string): HTMLInputElement => part<HTMLInputElement>(id);
const view = document.querySelector("main") as HTMLElement;

// From dark to light, so that it reads without colour vision too.
const ramp: Colour[] = [
  [40, 20, 90],
  [40, 100, 150],
  [40, 170, 130],
  [250, 230, 60],
];
const nanColour: Colour = [255, 40, 40];
const infinityColour: Colour = [255, 120, 255];
const cellWidth = 96;
const cellHeight = 22;

let picture: Picture | undefined;
let plotted = "";
let index: number[] = [];
let corner = { row: 0, column: 0 };
let lastSerial = 0;
const waiting = new Map<number, (news: News & { kind: "answer" }) => void>();

function make(tag: string, text = ""): HTMLElement {
  const element = document.createElement(tag);
  element.textContent = text;
  return element;
}

function ask<T>(window?: GridWindow): Promise<T> {
  const serial = ++lastSerial;
  host.postMessage({ serial, expression: plotted, index, window });
  return new Promise((resolve, reject) =>
    waiting.set(serial, ({ body, error }) => (error ? reject(new Error(error)) : resolve(body as T))),
  );
}

function say(problem: string): void {
  part("status").textContent = problem;
  view.classList.toggle("stale", problem !== "");
}

function colourOf(value: number, { least, greatest }: Picture): Colour {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? nanColour : infinityColour;
  const share = greatest > least ? (value / 2 - least / 2) / (greatest / 2 - least / 2) : 0;
  const place = Math.min(Math.max(share, 0), 1) * (ramp.length - 1);
  const step = Math.min(Math.floor(place), ramp.length - 2);
  const [low, high] = ramp.slice(step) as [Colour, Colour];
  return low.map((from, i) => from + ((high[i] ?? 0) - from) * (place - step)) as Colour;
}

/** Nothing for a complex number. */
function numberIn(text: string): number | undefined {
  const words: Record<string, number> = { nan: NaN, inf: Infinity, true: 1, false: 0 };
  const word = text.toLowerCase().replace("-", "");
  return word in words ? words[word] : Number.isNaN(Number(text)) ? undefined : Number(text);
}

const short = (value: number): string => String(Number(value.toPrecision(5)));

function drawMap(shown: Picture): void {
  const { rows, columns, means } = shown.map;
  const canvas = part<HTMLCanvasElement>("map");
  [canvas.width, canvas.height] = [columns, rows];
  if (means.length > 0) {
    const image = new ImageData(columns, rows);
    means.forEach((mean, i) =>
      image.data.set([...colourOf(numberIn(String(mean)) ?? NaN, shown), 255], 4 * i),
    );
    canvas.getContext("2d")?.putImageData(image, 0, 0);
  }
  const notes = [
    rows < shown.height || columns < shown.width ? "means of patches" : "",
    means.includes("nan") ? "red: NaN" : "",
    means.includes("inf") ? "pink: infinity" : "",
  ];
  part("legend").textContent = [`${shown.height} × ${shown.width}`, ...notes.filter(Boolean)].join("; ");
}

function drawHistogram(shown: Picture): void {
  const { histogram, least, greatest } = shown;
  const fullest = Math.max(...histogram);
  const edge = (bin: number): number =>
    least * (1 - bin / histogram.length) + greatest * (bin / histogram.length);
  const bars = histogram.map((count, bin) => {
    const bar = make("div");
    bar.style.height = count === 0 ? "0" : `${Math.max((100 * count) / fullest, 1)}%`;
    bar.style.background = `rgb(${colourOf(edge(bin + 0.5), shown).join()})`;
    bar.title = `${count} from ${short(edge(bin))} to ${short(edge(bin + 1))}`;
    return bar;
  });
  part("histogram").replaceChildren(...bars);
  part("least").textContent = bars.length > 0 ? short(least) : "";
  part("greatest").textContent = bars.length > 0 ? short(greatest) : "";
}

/** One field for each axis before the last two. */
function drawIndex({ shape }: Picture): void {
  const sizes = shape.slice(0, -2);
  const holder = part("index");
  if (holder.dataset.shape === shape.join()) return;
  holder.dataset.shape = shape.join();
  const fields = sizes.map((size, axis) => {
    const input = make("input") as HTMLInputElement;
    Object.assign(input, { type: "number", min: 0, max: size - 1, value: index[axis] ?? 0 });
    input.ariaLabel = `Index of axis ${axis}`;
    input.onchange = () => {
      index = fields.map((each) => Math.max(Math.floor(Number(each.value)), 0));
      void refresh();
    };
    return input;
  });
  holder.replaceChildren(...(sizes.length > 0 ? ["[", ...fields.flatMap((f) => [f, ", "]), ":, :]"] : []));
}

function choose(row: number, column: number): void {
  const button = part<HTMLButtonElement>("origin");
  part("chosen").textContent = `[${row}, ${column}]`;
  button.disabled = false;
  button.onclick = () => host.postMessage({ expression: plotted, index, row, column });
}

function drawGrid(shown: Picture, window: GridWindow, cells: string[][]): void {
  const header = make("tr");
  header.append(make("th"), ...(cells[0] ?? []).map((_, i) => make("th", `${window.column + i}`)));
  const rows = cells.map((texts, i) => {
    const row = make("tr");
    row.append(make("th", `${window.row + i}`));
    texts.forEach((text, j) => {
      const value = numberIn(text);
      // An ellipsis would hide an exponent.
      const cell = row.appendChild(
        make("td", text.length > 11 && value !== undefined ? short(value) : text),
      );
      cell.title = `[${window.row + i}, ${window.column + j}] = ${text}`;
      cell.onclick = () => choose(window.row + i, window.column + j);
      if (value !== undefined) cell.style.background = `rgba(${colourOf(value, shown).join()}, 0.35)`;
    });
    return row;
  });
  part("grid").replaceChildren(header, ...rows);
  const share = (count: number, whole: number): string => `${(100 * count) / whole}%`;
  Object.assign(part("outline").style, {
    top: share(window.row, shown.height),
    left: share(window.column, shown.width),
    height: share(cells.length, shown.height),
    width: share(cells[0]?.length ?? 0, shown.width),
  });
}

/** Runs `task` again if it was asked for while it ran, so that quick scrolling queues nothing. */
function latestOnly(task: () => Promise<void>): () => Promise<void> {
  let wishes = 0;
  return async () => {
    if (wishes++ > 0) return;
    while (wishes > 0) {
      wishes = 1;
      await task().catch((error: Error) => say(error.message));
      wishes--;
    }
  };
}

function gridSize(): { rows: number; columns: number } {
  const { clientHeight, clientWidth } = part("window");
  return {
    rows: Math.max(Math.floor(clientHeight / cellHeight) - 1, 1),
    columns: Math.max(Math.floor(clientWidth / cellWidth - 0.7), 1),
  };
}

const refreshGrid = latestOnly(async () => {
  const shown = picture;
  if (!shown || view.classList.contains("stale")) return;
  const size = gridSize();
  const within = (first: number, last: number): number =>
    Math.max(Math.min(Math.round(first) || 0, last), 0);
  corner = {
    row: within(corner.row, shown.height - size.rows),
    column: within(corner.column, shown.width - size.columns),
  };
  field("row").value = String(corner.row);
  field("column").value = String(corner.column);
  const window = { ...corner, ...size };
  drawGrid(shown, window, (await ask<{ cells: string[][] }>(window)).cells);
});

const refresh = latestOnly(async () => {
  picture = await ask<Picture>();
  say("");
  view.hidden = false;
  part("statistics").textContent = picture.statistics;
  drawIndex(picture);
  drawMap(picture);
  drawHistogram(picture);
  void refreshGrid();
});

function plot(expression: string): void {
  field("expression").value = plotted = expression;
  index = [];
  corner = { row: 0, column: 0 };
  view.hidden = true;
  part("chosen").textContent = "";
  part<HTMLButtonElement>("origin").disabled = true;
  part("index").replaceChildren();
  delete part("index").dataset.shape;
  void refresh();
}

function moveTo(row: number, column: number): void {
  corner = { row, column };
  void refreshGrid();
}

field("expression").onchange = () => plot(field("expression").value);
field("row").onchange = field("column").onchange = () =>
  moveTo(Number(field("row").value), Number(field("column").value));
part("map").onclick = ({ offsetX, offsetY }) => {
  if (!picture) return;
  const { clientHeight, clientWidth } = part("map");
  const { rows, columns } = gridSize();
  moveTo(
    (offsetY / clientHeight) * picture.height - rows / 2,
    (offsetX / clientWidth) * picture.width - columns / 2,
  );
};
part("grid").onwheel = (event) => {
  event.preventDefault();
  const [down, right] = event.shiftKey ? [0, event.deltaY] : [event.deltaY, event.deltaX];
  moveTo(corner.row + down / cellHeight, corner.column + right / cellWidth);
};
part("grid").onkeydown = (event) => {
  const { rows } = gridSize();
  const moves: Record<string, [number, number]> = {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
    PageUp: [-rows, 0],
    PageDown: [rows, 0],
  };
  const move = moves[event.key];
  if (!move) return;
  event.preventDefault();
  moveTo(corner.row + move[0], corner.column + move[1]);
};
addEventListener("resize", () => void refreshGrid());
addEventListener("message", ({ data: news }: MessageEvent<News>) => {
  if (news.kind === "show") plot(news.expression);
  if (news.kind === "stopped" && plotted) void refresh();
  if (news.kind === "running") say("These values are from an earlier stop.");
  if (news.kind !== "answer") return;
  waiting.get(news.serial)?.(news);
  waiting.delete(news.serial);
});
host.postMessage("ready");
