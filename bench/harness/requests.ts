import { Client } from "undici";
import type { Cast } from "./filled.ts";
import { reads } from "./reads.ts";
import { percentile } from "./report.ts";
import type { Rig } from "./rig.ts";
import { writes } from "./writes.ts";

const WARM_UP = 20;
const SAMPLES = 200;

export type Timings = Map<string, { medianMs: number; p99Ms: number }>;

/** Asks for each route and page in turn, over one connection. */
export async function timeRequests(rig: Rig, cast: Cast, url: string): Promise<Timings> {
  const client = new Client(url);
  const headers = { authorization: `Bearer ${rig.environment.API_TOKEN}` };
  const timings: Timings = new Map();
  const requests = { ...(await reads(rig, cast)), ...(await writes(rig, cast, WARM_UP + SAMPLES)) };
  for (const [label, requestOf] of Object.entries(requests)) {
    const samples: number[] = [];
    for (let sample = 0; sample < WARM_UP + SAMPLES; sample++) {
      const request = requestOf(sample);
      const [method, path, sent] = typeof request === "string" ? ["GET", request] : request;
      const type = typeof sent === "string" ? "text/csv" : sent && "application/json";
      const startedAt = performance.now();
      const { statusCode, body } = await client.request({
        method,
        path,
        headers: { ...headers, "content-type": type },
        body: typeof sent === "object" ? JSON.stringify(sent) : sent,
      });
      const text = await body.text();
      // With only the API running, the indexer is rightly degraded.
      if (statusCode >= 300 && path !== "/health/indexer")
        throw new Error(`${path} answered ${statusCode}: ${text}`);
      if (sample >= WARM_UP) samples.push(performance.now() - startedAt);
    }
    samples.sort((a, b) => a - b);
    timings.set(label, { medianMs: percentile(samples, 0.5), p99Ms: percentile(samples, 0.99) });
  }
  await client.close();
  return timings;
}
