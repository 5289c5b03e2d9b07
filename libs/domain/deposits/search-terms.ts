import { parseMuxedAddress, parseU64 } from "../stellar/address.ts";
import { parseAmount } from "../stellar/amount.ts";
import { ADDRESS } from "../stellar/patterns.ts";
import { parseToid } from "../stellar/toid.ts";

/** Everything that a piece of text could be. Most of it is undefined for any one text. */
export interface SearchTerms {
  depositId?: string;
  txHash?: string;
  sender?: string;
  /** Only for an M address, which also names the wallet. */
  wallet?: string;
  routingId?: bigint;
  operationId?: bigint;
  amountStroops?: bigint;
  /** A customer's reference or registered memo. */
  text: string;
  memos: Buffer[];
}

/** Commas group thousands where they can, and are otherwise the decimal mark. A unit may follow. */
function amountIn(text: string): bigint | undefined {
  const number = /^([\d.,]+)(?: +[A-Za-z0-9]{1,12})?$/.exec(text)?.[1] ?? "";
  const isGrouped = /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(number);
  return parseAmount(number.replaceAll(",", isGrouped ? "" : "."));
}

/** Reads what a customer sends to support, such as "1,250.50 XLM" or a link to an explorer. */
export function searchTermsIn(query: string): SearchTerms {
  const text = query.trim();
  const last = /^https?:\/\/\S*\/(\w+)\/?(?:[?#]\S*)?$/.exec(text)?.[1] ?? text;
  const hex = /^(?:0x)?([0-9a-f]{64})$/i.exec(last)?.[1]?.toLowerCase();
  const muxed = parseMuxedAddress(last.toUpperCase());
  const routingId = muxed?.id ?? parseU64(last);
  const hashMemo = hex
    ? Buffer.from(hex, "hex")
    : /^[A-Za-z0-9+/]{43}=$/.test(text) && Buffer.from(text, "base64");
  return {
    depositId: /^(?:evt_)?([0-9a-f]{32})(?:_\w+)?$/i.exec(text)?.[1]?.toLowerCase(),
    txHash: hex,
    sender: muxed?.account ?? ADDRESS.exec(last.toUpperCase())?.[0],
    wallet: muxed?.account,
    routingId,
    operationId: parseToid(last),
    amountStroops: amountIn(text),
    text,
    memos: [
      Buffer.from(routingId === undefined ? text : String(routingId)),
      // A stray space is a common reason for a memo to match no one.
      ...(query === text ? [] : [Buffer.from(query)]),
      ...(hashMemo ? [hashMemo] : []),
    ],
  };
}
