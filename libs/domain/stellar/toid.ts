// A TOID is ledger << 32 | transaction << 12 | operation. Horizon counts operations from 1.

export const MAX_LEDGER = 2 ** 31 - 2;

export const toid = (ledger: number, transaction: number, operation: number): bigint =>
  (BigInt(ledger) << 32n) | (BigInt(transaction) << 12n) | BigInt(operation);

export const ledgerOf = (position: bigint): number => Number(position >> 32n);

export const operationIndexOf = (position: bigint): number => Number(position & 0xfffn) - 1;

/** The last position of a ledger: no operation has it, and the next ledger starts right after. */
export const ledgerEnd = (ledger: number): bigint => (BigInt(ledger + 1) << 32n) - 1n;

/** The newest ledger that lies wholly at or before a position. */
export const lastWholeLedger = (position: bigint): number => ledgerOf(position + 1n) - 1;

export function parseToid(text: unknown): bigint | undefined {
  if (typeof text !== "string" || !/^\d{1,19}$/.test(text)) return undefined;
  const position = BigInt(text);
  return position <= ledgerEnd(MAX_LEDGER) ? position : undefined;
}

/** Whether a position can be an operation's, as opposed to a mark between two ledgers. */
export const isOperation = (position: bigint): boolean => ![0n, 0xfffn].includes(position & 0xfffn);
