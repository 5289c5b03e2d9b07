import { randomInt } from "node:crypto";

export const MAX_REFERENCE_LENGTH = 200;
export const MAX_MEMO_BYTES = 28;
export const MAX_METADATA_BYTES = 4096;

/** Random, so that a typo hits no one and a restored database reissues none. Below 2^53, so that JSON keeps it. */
export const randomMuxedId = (): bigint => (BigInt(randomInt(2 ** 27)) << 26n) | BigInt(randomInt(2 ** 26));
