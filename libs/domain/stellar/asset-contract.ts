import { hash } from "node:crypto";
import { StrKey } from "@stellar/stellar-sdk/base";
import { memoize } from "./memoize.ts";

const ISSUED_ASSET = /^([A-Za-z0-9]{1,12}):(G[A-Z2-7]{55})$/;
const contractIds = memoize<string>();

const uint32 = (value: number): Buffer => Buffer.from([0, 0, 0, value]);

function assetXdr(code: string | undefined, issuer: string | undefined): Buffer {
  if (!code || !issuer) return uint32(0);
  const isShort = code.length <= 4;
  return Buffer.concat([
    uint32(isShort ? 1 : 2),
    Buffer.from(code.padEnd(isShort ? 4 : 12, "\0")),
    uint32(0),
    StrKey.decodeEd25519PublicKey(issuer),
  ]);
}

/**
 * The contract of `native` or `CODE:ISSUER`, or nothing for text that names no asset. The SDK's
 * `Asset` is no use here: it rewrites the code `xlm` as `XLM`, which is another asset.
 */
export function assetContractId(name: string, passphrase: string): string | undefined {
  const [, code, issuer] = ISSUED_ASSET.exec(name) ?? [];
  if (!issuer && name !== "native") return undefined;
  // Working it out costs more than all else that is done with an event.
  const id = contractIds(`${passphrase}\n${name}`, () => {
    if (issuer && !StrKey.isValidEd25519PublicKey(issuer)) return "";
    const preimage = [uint32(8), hash("sha256", passphrase, "buffer"), uint32(1), assetXdr(code, issuer)];
    return StrKey.encodeContract(hash("sha256", Buffer.concat(preimage), "buffer"));
  });
  return id || undefined;
}
