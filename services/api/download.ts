import { Readable } from "node:stream";
import type { FastifyReply } from "fastify";

export const MEDIA_TYPES = { csv: "text/csv; charset=utf-8", jsonl: "application/jsonl" };

export const download = (
  reply: FastifyReply,
  name: string,
  format: keyof typeof MEDIA_TYPES,
  chunks: AsyncIterable<string>,
): FastifyReply =>
  reply
    .type(MEDIA_TYPES[format])
    .header("content-disposition", `attachment; filename="${name}.${format}"`)
    .send(Readable.from(chunks, { highWaterMark: 1 }));
