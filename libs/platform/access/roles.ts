import { Refusal } from "../input/refusal.ts";

/** Each may do all that those before it may. */
export const ROLES = ["read-only", "support", "admin"] as const;
export type Role = (typeof ROLES)[number];

export const mayAct = (role: Role, needed: Role): boolean => ROLES.indexOf(role) >= ROLES.indexOf(needed);

export function requireRole(role: Role, needed: Role): void {
  if (!mayAct(role, needed))
    throw new Refusal("forbidden", `This needs the ${needed} role, and the token's is ${role}.`);
}
