import type { ContractEvent, Transaction } from "../model.ts";
import type { Random } from "../random.ts";
import { allocClaim, buy, buyback, register, sell, ttlExtension, xfer } from "./events.ts";

export interface KeyMarketOptions {
  contract: string;
  creators: number;
  traders: number;
  /** The share of activity that goes to the first creator. Unset, all are alike. */
  skew?: number;
}

interface Listing {
  creator: string;
  /** The owner of each key that traders hold, so that picking one never oversells. */
  owners: string[];
  /** The creator's own keys. */
  reserve: number;
  hasClaimed: boolean;
}

const ALLOCATION = 5;

const supplyOf = ({ owners, reserve }: Listing): number => owners.length + reserve;
const priceAt = (supply: number): bigint => 10_000_000n + 250_001n * BigInt(supply);

const call = (from: string, ...events: ContractEvent[]): Transaction => ({
  operations: [{ type: "invoke", from, events }],
});

/** An endless run of calls that the contract would accept, provided that all are closed in order. */
export class KeyMarket {
  readonly creators: string[];
  readonly traders: string[];
  readonly #random: Random;
  readonly #contract: string;
  readonly #skew: number | undefined;
  readonly #listings: Listing[] = [];

  constructor(random: Random, { contract, creators, traders, skew }: KeyMarketOptions) {
    this.#random = random;
    this.#contract = contract;
    this.#skew = skew;
    this.creators = Array.from({ length: creators }, () => random.account());
    this.traders = Array.from({ length: traders }, () => random.account());
  }

  next(): Transaction {
    const unregistered = this.creators[this.#listings.length];
    if (unregistered) return this.#register(unregistered);
    const listing = this.#pickListing();
    const roll = this.#random.int(100);
    if (roll < 30 && listing.owners.length > 0) return this.#sell(listing);
    if (roll >= 30 && roll < 36 && listing.owners.length > 0) return this.#transfer(listing);
    if (roll >= 98 && !listing.hasClaimed) return this.#claim(listing);
    if (roll >= 98 && listing.reserve > 0) return this.#buyBack(listing);
    return this.#buy(listing);
  }

  #pickListing(): Listing {
    const count = this.#listings.length;
    if (!this.#skew || count < 2) return this.#random.pick(this.#listings);
    return this.#listings[this.#random.chance(this.#skew) ? 0 : 1 + this.#random.int(count - 1)] as Listing;
  }

  #register(creator: string): Transaction {
    const handle = `creator_${this.#listings.length + 1}`;
    this.#listings.push({ creator, owners: [], reserve: 0, hasClaimed: false });
    return call(creator, register(this.#contract, { creator, handle }));
  }

  #buy(listing: Listing): Transaction {
    const { creator } = listing;
    const buyer = this.#random.pick(this.traders);
    const bought = buy(this.#contract, { creator, buyer, pricePaid: priceAt(supplyOf(listing)) });
    listing.owners.push(buyer);
    const noise = this.#random.chance(0.1) ? [ttlExtension(this.#contract, { creator })] : [];
    return call(buyer, bought, ...noise);
  }

  #sell(listing: Listing): Transaction {
    const seller = this.#takeKey(listing);
    const proceeds = this.#random.chance(0.1) ? 0n : (priceAt(supplyOf(listing)) * 95n) / 100n;
    return call(seller, sell(this.#contract, { creator: listing.creator, seller, proceeds }));
  }

  #transfer(listing: Listing): Transaction {
    const from = this.#takeKey(listing);
    const trader = this.#random.pick(this.traders);
    const to = trader === from ? this.#random.account() : trader;
    listing.owners.push(to);
    return call(from, xfer(this.#contract, { creator: listing.creator, from, to, amount: 1 }));
  }

  #claim(listing: Listing): Transaction {
    listing.hasClaimed = true;
    listing.reserve = ALLOCATION;
    return call(
      listing.creator,
      allocClaim(this.#contract, { creator: listing.creator, amount: ALLOCATION }),
    );
  }

  #buyBack(listing: Listing): Transaction {
    listing.reserve--;
    const newSupply = supplyOf(listing);
    const pricePaid = (priceAt(newSupply) * 105n) / 100n;
    return call(
      listing.creator,
      buyback(this.#contract, { creator: listing.creator, amount: 1, pricePaid, newSupply }),
    );
  }

  /** Removes a key at random and returns who held it. */
  #takeKey({ owners }: Listing): string {
    const index = this.#random.int(owners.length);
    const owner = owners[index] as string;
    owners[index] = owners.at(-1) as string;
    owners.pop();
    return owner;
  }
}
