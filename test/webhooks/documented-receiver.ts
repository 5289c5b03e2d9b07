import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import pg from "pg";
import { onTestFinished } from "vitest";
import { packagePath } from "../../libs/platform/config/package-path.ts";
import { ownPostgres } from "../support/databases.ts";
import { startReceiver } from "../support/receiver.ts";

async function documentedSource() {
  const page = await readFile(packagePath("docs/webhooks.md"), "utf8");
  const blocks = [...page.matchAll(/^```js\n(.*?)^```$/gms)];
  if (blocks.length !== 1)
    throw new Error(`Expected one js block in docs/webhooks.md, found ${blocks.length}`);
  return blocks[0][1];
}

/** Runs the receiver of docs/webhooks.md as a process with a database of its own, until the test ends. */
export async function runDocumentedReceiver({ secret, apiUrl, apiToken }) {
  const databaseUrl = await ownPostgres({ migrated: false });
  const child = spawn(process.execPath, ["--input-type=module", "--eval", await documentedSource()], {
    cwd: packagePath("."),
    env: {
      DATABASE_URL: databaseUrl,
      WEBHOOK_SECRET: secret,
      LANDFALL_URL: apiUrl,
      LANDFALL_TOKEN: apiToken,
      PORT: "0",
    },
  });
  let stderr = "";
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  const exited = once(child, "close");
  const books = new pg.Pool({ connectionString: databaseUrl }).on("error", () => {});
  onTestFinished(async () => {
    child.kill();
    await Promise.all([exited, books.end()]);
  });
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited.then(() => [])]);
  if (!line) throw new Error(`The documented receiver did not start: ${stderr}`);
  const sql = async (text) => (await books.query(text)).rows;

  return {
    url: /http:\S+/.exec(line)[0],
    sql,
    /** Stroops of one asset by customer, as strings. A customer whose credits were all reversed has "0". */
    balances: async (asset = "native") =>
      Object.fromEntries(
        (await sql("select * from balances"))
          .filter((row) => row.asset === asset)
          .map(({ customer_ref, stroops }) => [customer_ref, stroops]),
      ),
  };
}

/** The same, as an endpoint of a world. It keeps the API's present address, so that must outlive it. */
export async function startDocumentedReceiver(world, fields = {}) {
  // The process needs the secret to start, and the endpoint needs an address to exist.
  const placeholder = await startReceiver();
  placeholder.answer = () => 503;
  const { id, secret } = await world.api.must("POST", "/v1/webhooks", { url: placeholder.url, ...fields });
  const receiver = await runDocumentedReceiver({ secret, apiUrl: world.url, apiToken: world.env.API_TOKEN });
  await world.api.must("PATCH", `/v1/webhooks/${id}`, { url: receiver.url });
  return { ...receiver, id, secret };
}
