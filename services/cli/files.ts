import { statSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { refuseField } from "../../libs/platform/input/refusal.ts";
import { describeError } from "../../libs/platform/log/errors.ts";

export type Write = (chunks: AsyncIterable<string>) => Promise<void>;

/** Opens the output before any work is done, and gives it its name only once it is whole. Without a path it is stdout. */
export async function withOutput<Result>(
  path: string | undefined,
  work: (write: Write) => Promise<Result>,
): Promise<Result> {
  if (path === undefined) return work((chunks) => pipeline(chunks, process.stdout, { end: false }));
  // The rename would fail on a folder only after the work, and would replace a device or a pipe.
  if (statSync(path, { throwIfNoEntry: false })?.isFile() === false)
    throw refuseField("--out", "must be a file");
  const partial = `${path}.${process.pid}.partial`;
  const file = await open(partial, "wx").catch((error: unknown) => {
    throw refuseField("--out", `cannot be written: ${describeError(error)}`);
  });
  try {
    const result = await work((chunks) => pipeline(chunks, file.createWriteStream()));
    await rename(partial, path);
    return result;
  } finally {
    await file.close();
    await rm(partial, { force: true });
  }
}
