import { StrKey } from "@stellar/stellar-sdk/base";
import { ACCOUNT } from "./patterns.ts";

const MAX_U64 = 2n ** 64n - 1n;

/** Reads a u64 written the one way the chain writes it, so "007" is not 7. */
export function parseU64(text: unknown): bigint | undefined {
  if (typeof text !== "string" || !/^(0|[1-9]\d{0,19})$/.test(text)) return undefined;
  const value = BigInt(text);
  return value <= MAX_U64 ? value : undefined;
}

/** Says why text is not an account. It never quotes the text, which may be a secret key. */
export function accountError(text: string): string | undefined {
  if (StrKey.isValidEd25519PublicKey(text)) return undefined;
  if (/^\s*S[A-Z2-7]{40,}/i.test(text)) {
    return "is a secret key. Give the public account (G...), and consider replacing the key";
  }
  if (StrKey.isValidMed25519PublicKey(text)) return "is a muxed address. Give its base account (G...)";
  if (StrKey.isValidContract(text)) return "is a contract, not an account (G...)";
  return ACCOUNT.test(text)
    ? "has a wrong checksum, so it holds a typo"
    : "must be a Stellar account: 56 capitals and digits, starting with G";
}

export function assetError(text: string): string | undefined {
  if (text === "native") return undefined;
  const [code = "", issuer, ...rest] = text.split(":");
  if (issuer === undefined || rest.length > 0) return 'must be "native" (XLM) or "CODE:ISSUER"';
  if (!/^[A-Za-z0-9]{1,12}$/.test(code)) return "must have a code of 1 to 12 letters and digits";
  const error = accountError(issuer);
  return error && `has an issuer that ${error}`;
}

export function muxedAddress(account: string, id: bigint): string {
  const payload = Buffer.alloc(40);
  payload.set(StrKey.decodeEd25519PublicKey(account));
  payload.writeBigUInt64BE(id, 32);
  return StrKey.encodeMed25519PublicKey(payload);
}

export function parseMuxedAddress(text: unknown): { account: string; id: bigint } | undefined {
  if (typeof text !== "string" || !StrKey.isValidMed25519PublicKey(text)) return undefined;
  const payload = Buffer.from(StrKey.decodeMed25519PublicKey(text));
  return { account: StrKey.encodeEd25519PublicKey(payload.subarray(0, 32)), id: payload.readBigUInt64BE(32) };
}

export const contractError = (text: string): string | undefined =>
  StrKey.isValidContract(text)
    ? undefined
    : "must be a contract id: 56 capitals and digits, starting with C, with no typo";
