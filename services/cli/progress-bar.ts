import type { OnProgress } from "../../libs/operations/wallets/progress.ts";

const WIDTH = 30;
const REDRAW_MS = 100;

/** Shows a bar on a terminal while some work runs. Scripts and logs get nothing. */
export async function withProgressBar<Result>(
  unit: string,
  work: (onProgress: OnProgress) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  if (!stderr.isTTY) return work(() => {});
  let drawnAt = 0;
  try {
    return await work((done, total) => {
      if (Date.now() - drawnAt < REDRAW_MS || total <= 0) return;
      drawnAt = Date.now();
      const share = Math.min(1, Math.max(0, done / total));
      const bar = "#".repeat(Math.round(share * WIDTH)).padEnd(WIDTH, ".");
      stderr.write(`\r[${bar}] ${Math.floor(share * 100)}% of ${total.toLocaleString("en")} ${unit}`);
      stderr.clearLine(1);
    });
  } finally {
    stderr.cursorTo(0);
    stderr.clearLine(1);
  }
}
