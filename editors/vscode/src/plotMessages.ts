// What the plot panel and its page say to each other.

/** The answer to `sonde/picture`: one plane of an array. */
export interface Picture {
  shape: number[];
  height: number;
  width: number;
  statistics: string;
  least: number;
  greatest: number;
  map: { rows: number; columns: number; means: (number | "nan" | "inf")[] };
  histogram: number[];
}

export interface GridWindow {
  row: number;
  column: number;
  rows: number;
  columns: number;
}

/** Without a `window` it asks for the picture. */
export interface Question {
  serial: number;
  expression: string;
  index: number[];
  window?: GridWindow;
}

/** Asks who wrote one cell. */
export interface CellQuestion {
  expression: string;
  index: number[];
  row: number;
  column: number;
}

export type News =
  | { kind: "answer"; serial: number; body?: unknown; error?: string }
  | { kind: "show"; expression: string }
  | { kind: "stopped" }
  | { kind: "running" };
