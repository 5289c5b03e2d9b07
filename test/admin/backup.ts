import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { inject } from "vitest";
import { postgresProgram } from "../../libs/dev/local-servers/programs.ts";
import { ownPostgres } from "../support/databases.ts";
import { execute } from "../support/template.ts";

const run = promisify(execFile);
const nameIn = (url) => new URL(url).pathname.slice(1);

/** Dumps a world's database, and returns a function that puts the dump in its place under the running services. */
export async function backUp({ env }) {
  const options = { encoding: "buffer", maxBuffer: 2 ** 28 };
  const { stdout: dump } = await run(
    postgresProgram("pg_dump"),
    ["--format=custom", env.DATABASE_URL],
    options,
  );
  return async () => {
    const copy = await ownPostgres({ migrated: false });
    const restoring = run(postgresProgram("pg_restore"), ["--single-transaction", `--dbname=${copy}`]);
    restoring.child.stdin.end(dump);
    await restoring;
    const [server, name] = [inject("postgresUrl"), nameIn(env.DATABASE_URL)];
    await execute(server, `drop database ${name} with (force)`);
    await execute(server, `alter database ${nameIn(copy)} rename to ${name}`);
  };
}
