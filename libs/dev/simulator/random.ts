import { StrKey } from "@stellar/stellar-sdk/base";

/** A seeded generator (sfc32), so that a failing run can be repeated from its seed. */
export class Random {
  #a = 0x9e3779b9;
  #b: number;
  #c: number;
  #counter = 1;

  constructor(seed: number) {
    this.#b = seed | 0;
    this.#c = Math.floor(seed / 2 ** 32) | 0;
    // Neighbouring seeds give similar first outputs.
    for (let round = 0; round < 15; round++) this.#word();
  }

  /** Uniform in [0, maxExclusive), for any bound up to 2^53. */
  int(maxExclusive: number): number {
    return Math.floor(this.#fraction() * maxExclusive);
  }

  chance(probability: number): boolean {
    return this.#fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    if (items.length === 0) throw new Error("There is nothing to pick from");
    return items[this.int(items.length)] as T;
  }

  weighted<T>(items: readonly (readonly [weight: number, item: T])[]): T {
    let point = this.#fraction() * items.reduce((sum, [weight]) => sum + weight, 0);
    for (const [weight, item] of items) {
      point -= weight;
      if (point < 0) return item;
    }
    throw new Error("There is nothing to pick from");
  }

  bytes(length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    for (let index = 0; index < length; index++) bytes[index] = this.#word() & 0xff;
    return bytes;
  }

  /** A well-formed G address. Nobody holds its key. */
  account(): string {
    return StrKey.encodeEd25519PublicKey(this.bytes(32));
  }

  contract(): string {
    return StrKey.encodeContract(this.bytes(32));
  }

  #fraction(): number {
    return ((this.#word() >>> 11) * 2 ** 32 + this.#word()) / 2 ** 53;
  }

  #word(): number {
    const word = (this.#a + this.#b + this.#counter) | 0;
    this.#counter = (this.#counter + 1) | 0;
    this.#a = this.#b ^ (this.#b >>> 9);
    this.#b = (this.#c + (this.#c << 3)) | 0;
    this.#c = (((this.#c << 21) | (this.#c >>> 11)) + word) | 0;
    return word >>> 0;
  }
}
