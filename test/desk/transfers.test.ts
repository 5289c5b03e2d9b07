import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { startDesk } from "./support.ts";

const MORE_THAN_THE_POOL = 12;

function open({ url, env }, method, path, headers = {}) {
  const outgoing = request(url + path, {
    method,
    agent: false,
    headers: { authorization: `Bearer ${env.API_TOKEN}`, ...headers },
  });
  // Hanging up is an error to the client too.
  outgoing.on("error", () => {});
  onTestFinished(() => void outgoing.destroy());
  return outgoing;
}

const answerTo = async (outgoing) => json((await once(outgoing, "response"))[0]);

/** Resolves once the server has begun on the request. */
async function beginUpload({ world, importPath }, opening) {
  const outgoing = open(world, "POST", importPath, { "content-type": "text/csv", expect: "100-continue" });
  await once(outgoing, "continue");
  await new Promise((resolve) => outgoing.write(opening, resolve));
  return outgoing;
}

concurrently("a body that is too large, or a form, is refused before it is sent", async () => {
  const { world, importPath } = await startDesk();
  for (const [headers, status] of [
    [{ "content-type": "text/csv", "content-length": 2 ** 30 + 1 }, 413],
    [{ "content-type": "multipart/form-data; boundary=x", "content-length": 100 }, 400],
  ]) {
    const outgoing = open(world, "POST", importPath, headers);
    outgoing.flushHeaders();
    expect(await answerTo(outgoing)).toMatchObject({ status });
  }
});

concurrently("slow uploads starve nothing, and one that is cut short imports nothing", async () => {
  const desk = await startDesk();
  const uploads = await Promise.all(
    Array.from({ length: MORE_THAN_THE_POOL }, (_, at) => beginUpload(desk, `customer_ref\nslow${at}\n`)),
  );
  expect((await desk.upload("customer_ref\nquick")).body).toMatchObject({ added: 1 });

  const [patient, ...leaving] = uploads;
  for (const outgoing of leaving) outgoing.destroy();
  expect(await answerTo(patient.end("last"))).toMatchObject({ added: 2 });
  expect((await desk.customers()).map((row) => row.customer_ref)).toEqual(["quick", "slow0", "last"]);
  expect(desk.world.logs.filter(({ level }) => level === "error")).toEqual([]);
});

concurrently("downloads that nobody reads starve nothing", async () => {
  const { world, api, wallet } = await startDesk();
  // More than the sockets between the two can hold.
  await world.sql(`insert into addresses (stream_id, customer_ref, muxed_id)
    select stream_id, rpad(n::text, 200, 'x'), n from wallets, generate_series(1, 30000) n`);
  const downloads = Array.from({ length: MORE_THAN_THE_POOL }, () =>
    open(world, "GET", `/v1/wallets/${wallet}/addresses/export`).end(),
  );
  const responses = await Promise.all(downloads.map(async (each) => (await once(each, "response"))[0]));
  expect((await api.get("/v1/deposits")).status).toBe(200);
  expect(responses.filter(({ statusCode, complete }) => statusCode !== 200 || complete)).toEqual([]);
  for (const download of downloads) download.destroy();
});
