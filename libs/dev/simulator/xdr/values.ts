import { createHash } from "node:crypto";
import { Address, StrKey } from "@stellar/stellar-sdk/base";

// XDR is written by hand as hex. That is fast enough to give every transaction its real hash, and
// keeps the simulator from sharing an encoder with the code it tests.
export type Hex = string;

export const ZERO_HASH: Hex = "0".repeat(64);
/** An absent optional, an empty array or the first arm of a union. */
export const NONE: Hex = "00000000";

export const int32 = (value: number): Hex => (value >>> 0).toString(16).padStart(8, "0");

export const int64 = (value: bigint | number): Hex =>
  BigInt.asUintN(64, BigInt(value)).toString(16).padStart(16, "0");

export const array = (items: Hex[]): Hex => int32(items.length) + items.join("");

export function opaque(value: Buffer | string): Hex {
  const bytes = Buffer.from(value);
  return int32(bytes.length) + bytes.toString("hex").padEnd(Math.ceil(bytes.length / 4) * 8, "0");
}

export const sha256 = (data: Hex): Hex => createHash("sha256").update(data, "hex").digest("hex");

export const hashOfText = (text: string): Hex => createHash("sha256").update(text).digest("hex");

export const base64 = (data: Hex): string => Buffer.from(data, "hex").toString("base64");

export function memoized<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as T;
  };
}

const accountKey = memoized((account) => Buffer.from(StrKey.decodeEd25519PublicKey(account)).toString("hex"));

export const contractKey = memoized((contract) =>
  Buffer.from(StrKey.decodeContract(contract)).toString("hex"),
);

export const accountId = (account: string): Hex => NONE + accountKey(account);

export const muxedAccount = (account: string, id: bigint | undefined): Hex =>
  id === undefined ? accountId(account) : int32(0x100) + int64(id) + accountKey(account);

export const muxedAddress = (account: string, id: bigint): string =>
  StrKey.encodeMed25519PublicKey(Buffer.from(accountKey(account) + int64(id), "hex"));

export const assetXdr = memoized((asset): Hex => {
  const [code = "", issuer] = asset.split(":");
  if (issuer === undefined) return NONE;
  const isShort = code.length <= 4;
  const codeXdr = Buffer.from(code.padEnd(isShort ? 4 : 12, "\0")).toString("hex");
  return int32(isShort ? 1 : 2) + codeXdr + accountId(issuer);
});

export const assetContract = (passphrase: string, asset: string): string =>
  StrKey.encodeContract(
    Buffer.from(sha256(int32(8) + hashOfText(passphrase) + int32(1) + assetXdr(asset)), "hex"),
  );

const otherAddress = memoized((address) => new Address(address).toScAddress().toXdr("hex"));

export const scAddress = (address: string): Hex =>
  address.startsWith("G") ? NONE + accountId(address) : otherAddress(address);

export const scVal = {
  u64: (value: bigint): Hex => int32(5) + int64(value),
  i128: (value: bigint): Hex => int32(10) + int64(value >> 64n) + int64(value),
  bytes: (value: Buffer): Hex => int32(13) + opaque(value),
  string: (value: Buffer | string): Hex => int32(14) + opaque(value),
  symbol: (value: string): Hex => int32(15) + opaque(value),
  map: (fields: Record<string, Hex>): Hex =>
    int32(17) + int32(1) + array(Object.entries(fields).map(([name, value]) => scVal.symbol(name) + value)),
  address: (value: string): Hex => int32(18) + scAddress(value),
};
