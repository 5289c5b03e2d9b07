import { existsSync, readFileSync } from "node:fs";
import { Address, nativeToScVal, xdr } from "@stellar/stellar-sdk/base";

const RECORDINGS = new URL("../../../shared/recordings/", import.meta.url);

export function recorded(context, name) {
  if (!existsSync(RECORDINGS)) context.skip("../shared/recordings is absent");
  const text = readFileSync(new URL(`${name}.json`, RECORDINGS), "utf8");
  // JSON.parse would round the halves of an i128.
  return JSON.parse(text.replace(/"(hi|lo)": *(-?\d+)/g, '"$1": "$2"'));
}

/** An ScVal from base64, or from the JSON form that test snapshots and `xdrFormat=json` use. */
function scValOf(given) {
  if (typeof given === "string") return xdr.ScVal.fromXdr(given, "base64");
  const [[type, value]] = Object.entries(given);
  if (type === "address") return new Address(value).toScVal();
  if (type === "vec") return xdr.ScVal.scvVec(value.map(scValOf));
  if (type === "map")
    return xdr.ScVal.scvMap(
      value.map(({ key, val }) => new xdr.ScMapEntry({ key: scValOf(key), val: scValOf(val) })),
    );
  return nativeToScVal(value.hi ? (BigInt(value.hi) << 64n) + BigInt(value.lo) : value, { type });
}

/** Every event in a recording, whatever its layout, ready for the simulated chain. */
export function recordedEvents(context, name, contract) {
  const eventsIn = (node) => {
    if (typeof node !== "object" || node === null) return [];
    const topics = node.topics ?? node.topic;
    if (!topics) return Object.values(node).flatMap(eventsIn);
    return { contract, topics: topics.map(scValOf), value: scValOf(node.data ?? node.value) };
  };
  return [eventsIn(recorded(context, name))].flat();
}
