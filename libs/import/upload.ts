import { randomUUID } from "node:crypto";
import { open, unlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../input/refusal.ts";

export const MAX_IMPORT_BYTES = 2 ** 30;

export function requireImportableSize(bytes: number): void {
  if (bytes > MAX_IMPORT_BYTES)
    throw new Refusal("too_large", `The file is over ${MAX_IMPORT_BYTES} bytes. Split it.`);
}

export async function* bounded(bytes: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of bytes) {
    size += chunk.length;
    requireImportableSize(size);
    yield chunk;
  }
}

let lastTurn: Promise<unknown> = Promise.resolve();

/**
 * Receives an upload whole, on disk, and then gives it its turn. However many clients upload and however
 * slowly, they hold one database connection between them, and only while there is work for it.
 */
export async function withUpload<Result>(
  body: AsyncIterable<Buffer>,
  work: (bytes: AsyncIterable<Buffer>) => Promise<Result>,
): Promise<Result> {
  const path = join(tmpdir(), `landfall-upload-${randomUUID()}`);
  const file = await open(path, "wx+", 0o600);
  try {
    // Without a name, the file cannot outlive a process that is killed.
    await unlink(path);
    await writeFile(file, bounded(body));
    const turn = lastTurn.then(() => work(file.createReadStream({ start: 0 })));
    lastTurn = turn.catch(() => {});
    return await turn;
  } finally {
    await file.close();
  }
}
