export const ACTIVITY_TYPES = [
  "KEY_BOUGHT",
  "KEY_SOLD",
  "CREATOR_REGISTERED",
  "KEY_TRANSFERRED",
  "KEY_BOUGHT_BACK",
  "ALLOCATION_CLAIMED",
  "KEYS_MOVED_UNSEEN",
] as const;
export type ActivityType = (typeof ACTIVITY_TYPES)[number];

/** What an event means for one creator's keys. */
export interface Activity {
  type: ActivityType;
  creator: string;
  actor: string;
  recipient: string | null;
  amount: bigint | null;
  /** Per key, in stroops. */
  price: bigint | null;
  feePaid: bigint | null;
}

/** The sign with which each type changes the actor's balance. A recipient always gains the amount. */
export const ACTOR_SIGN: Record<ActivityType, -1 | 0 | 1> = {
  KEY_BOUGHT: 1,
  KEY_SOLD: -1,
  CREATOR_REGISTERED: 0,
  KEY_TRANSFERRED: -1,
  KEY_BOUGHT_BACK: -1,
  ALLOCATION_CLAIMED: 1,
  KEYS_MOVED_UNSEEN: 0,
};

/** A sell's proceeds are net of fees, and are zero when the fees take all. That says nothing of the price. */
export function setsPrice({ type, price }: Pick<Activity, "type" | "price">): boolean {
  return price !== null && (type === "KEY_BOUGHT" || (type === "KEY_SOLD" && price > 0n));
}

/** A share in percent with two decimals, rounded half away from zero, without passing through a float. */
export function percent(part: bigint, whole: bigint): string | null {
  if (whole <= 0n) return null;
  const hundredths = ((part < 0n ? -part : part) * 20_000n + whole) / (2n * whole);
  const digits = String(hundredths).padStart(3, "0");
  return `${part < 0n && hundredths > 0n ? "-" : ""}${digits.slice(0, -2)}.${digits.slice(-2)}`;
}
