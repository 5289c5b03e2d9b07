import { randomUUID } from "node:crypto";
import { open, unlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { Refusal } from "../../../platform/input/refusal.ts";

const MAX_IMPORT_BYTES = 2 ** 30;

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

const inTurn = pLimit(1);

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
    return await inTurn(() => work(file.createReadStream({ start: 0 })));
  } finally {
    await file.close();
  }
}
