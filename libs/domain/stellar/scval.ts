import { Address, nativeToScVal, StrKey, scValToBigInt, xdr } from "@stellar/stellar-sdk/base";
import { memoize } from "./memoize.ts";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

const MAX_SCVAL_DEPTH = 100;

const bytesAs = (bytes: Uint8Array, encoding: BufferEncoding): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString(encoding);

/** For the few bytes of a symbol or a key, this is several times quicker than a Buffer. */
const latin1 = (bytes: Uint8Array): string => Reflect.apply(String.fromCharCode, null, bytes);

const accounts = memoize<string>();
const topics = memoize<{ value: Json }>();

/** The same accounts recur, and spelling one out costs more than decoding a whole event. */
export const spellAccount = ({ value }: { value: Uint8Array }): string =>
  accounts(latin1(value), () => StrKey.encodeEd25519PublicKey(value));

const addressOf = (address: xdr.ScAddress): string =>
  address.type === "scAddressTypeAccount"
    ? spellAccount(address.accountId.ed25519)
    : Address.fromScAddress(address).toString();

/** An object, unless a key is no text, or is one that an object has already. */
function mapOf(entries: xdr.ScMapEntry[], depth: number): Json {
  const pairs = entries.map(({ key, val }) => ({ key: toJson(key, depth), value: toJson(val, depth) }));
  const object: Record<string, Json> = {};
  for (const { key, value } of pairs) {
    if (typeof key !== "string" || key === "__proto__" || Object.hasOwn(object, key)) return pairs;
    object[key] = value;
  }
  return object;
}

/** Integers of 64 bits and more become decimal strings, and bytes base64. What has no plain form stays XDR. */
export function toJson(value: xdr.ScVal, depth = 0): Json {
  if (depth > MAX_SCVAL_DEPTH) throw new Error(`it is nested more than ${MAX_SCVAL_DEPTH} deep`);
  switch (value.type) {
    case "scvVoid":
      return null;
    case "scvBool":
    case "scvU32":
    case "scvI32":
      return value.value;
    case "scvU64":
    case "scvI64":
    case "scvTimepoint":
    case "scvDuration":
      return String(value.value);
    case "scvU128":
    case "scvI128":
      return String((value.value.hi << 64n) + value.value.lo);
    case "scvU256":
    case "scvI256":
      return String(scValToBigInt(value));
    case "scvSymbol":
      return latin1(value.sym.bytes);
    case "scvString":
      return bytesAs(value.str.bytes, "utf8");
    case "scvBytes":
      return bytesAs(value.bytes.value, "base64");
    case "scvAddress":
      return addressOf(value.address);
    case "scvVec":
      return (value.vec ?? []).map((item) => toJson(item, depth + 1));
    case "scvMap":
      return mapOf(value.map ?? [], depth + 1);
    default:
      return { xdr: value.toXdr("base64") };
  }
}

export const parseScVal = (base64: string): xdr.ScVal => xdr.ScVal.fromXdr(Buffer.from(base64, "base64"));

export const decodeScVal = (base64: string): Json => toJson(parseScVal(base64));

export const topicOf = (value: string, type: "symbol" | "address"): string =>
  nativeToScVal(value, { type }).toXdr("base64");

const MAX_CACHED_TOPIC = 128;

export const decodeTopic = (base64: string): Json =>
  base64.length > MAX_CACHED_TOPIC
    ? decodeScVal(base64)
    : topics(base64, () => ({ value: decodeScVal(base64) })).value;
