import { z } from "zod";
import { ACTIVITY_TYPES, ACTOR_SIGN } from "./activity.ts";

const path = z
  .string()
  .max(200)
  .regex(
    /^(contract|topics\.\d(\.\w+)*|data(\.\w+)*)$/,
    'must be a path such as "topics.1", "data.quantity" or "contract"',
  );

const rule = z
  .strictObject({
    topics: z
      .array(z.string().regex(/^[\x20-\x7e]{1,200}$/, "must be printable ASCII"))
      .min(1)
      .max(4)
      .describe('The topics that the event starts with. "*" is any one'),
    type: z.enum(ACTIVITY_TYPES),
    creator: path,
    actor: path.optional().describe("The creator by default"),
    recipient: path.optional(),
    amount: z.union([path, z.int().min(0)], "must be a path or a whole number").optional(),
    price: path.optional().describe("Per key"),
    total: path.optional().describe("For all the keys, where the event has no price per key"),
    fee: path.optional(),
    has_integer: path.optional().describe("Only for events with an integer here, to tell versions apart"),
  })
  .refine(({ type, amount }) => ACTOR_SIGN[type] === 0 || amount !== undefined, {
    path: ["amount"],
    error: "is required for this type",
  })
  .refine(({ type, recipient }) => (type === "KEY_TRANSFERRED") === (recipient !== undefined), {
    path: ["recipient"],
    error: "goes with KEY_TRANSFERRED, and only with it",
  })
  .refine(({ price, total }) => !(price && total), { path: ["total"], error: "cannot be given with price" });

export const mappingSchema = z
  .strictObject({ events: z.array(rule).max(100) })
  .describe("Which events mean what. The first rule that fits an event is used");

export type Mapping = z.output<typeof mappingSchema>;
export type Rule = Mapping["events"][number];

const party = { creator: "topics.1", actor: "topics.2" };

export const CREATOR_KEYS: Mapping = {
  events: [
    { topics: ["buy"], type: "KEY_BOUGHT", ...party, amount: "data.quantity", total: "data.price_paid" },
    { topics: ["sell"], type: "KEY_SOLD", ...party, amount: "data.quantity", total: "data.proceeds" },
    // Earlier versions of the contract traded one key at a time, and sent [supply, payment] or the supply alone.
    { topics: ["buy"], type: "KEY_BOUGHT", ...party, amount: 1, total: "data.1", has_integer: "data.0" },
    { topics: ["buy"], type: "KEY_BOUGHT", ...party, amount: 1, has_integer: "data" },
    { topics: ["sell"], type: "KEY_SOLD", ...party, amount: 1, has_integer: "data" },
    { topics: ["register"], type: "CREATOR_REGISTERED", creator: "topics.1" },
    { topics: ["xfer"], type: "KEY_TRANSFERRED", ...party, recipient: "data.to", amount: "data.amount" },
    {
      topics: ["buyback"],
      type: "KEY_BOUGHT_BACK",
      creator: "topics.1",
      amount: "data.amount",
      total: "data.price_paid",
    },
    { topics: ["alloc_clm"], type: "ALLOCATION_CLAIMED", creator: "topics.1", amount: "data.amount" },
    { topics: ["airdrop"], type: "KEYS_MOVED_UNSEEN", creator: "topics.1", amount: "data.total_keys" },
    // The contract appears to add the referrer's fee to their keys, which is no balance to rely on.
    { topics: ["referral"], type: "KEYS_MOVED_UNSEEN", ...party },
  ],
};
