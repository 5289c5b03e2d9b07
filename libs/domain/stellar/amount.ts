const DECIMALS = 7;
const AMOUNT = /^(\d{1,32})(?:\.(\d{1,7}))?$/;

/** Reads "12.5" as stroops. Thirty-two whole digits hold any i128. */
export function parseAmount(text: unknown): bigint | undefined {
  const match = typeof text === "string" ? AMOUNT.exec(text) : null;
  return match ? BigInt(match[1] + (match[2] ?? "").padEnd(DECIMALS, "0")) : undefined;
}

export function formatAmount(stroops: bigint): string {
  if (stroops < 0n) return `-${formatAmount(-stroops)}`;
  const digits = stroops.toString().padStart(DECIMALS + 1, "0");
  return `${digits.slice(0, -DECIMALS)}.${digits.slice(-DECIMALS)}`;
}
