import { expect, test } from "vitest";
import { judge } from "../../libs/domain/trust/judge.ts";
import { TRUSTED } from "../../libs/domain/trust/trust.ts";

// Hashes are stored through ledger 500, from the provider "a".
const agrees = (provider, shared = 500) => ({ provider, kind: "agrees", shared });
const diverges = (provider, from) => ({ provider, kind: "diverges", shared: from - 1, from });
const without = (kind) => (provider) => ({ provider, kind, shared: 0 });
const [silent, pruned] = [without("silent"), without("pruned")];
const DISPUTED = { state: "disputed", after: 497, ledger: 498, providers: ["a", "b"] };
const HALTED = { state: "halted", after: 99, reason: expect.stringContaining("new-epoch") };
const verified = (through, ...providers) => ({ verified: { through, providers } });
const rewound = (...providers) => ({ trust: TRUSTED, rereadAfter: 497, rewind: { to: 497, providers } });

test.for([
  [
    "one that is behind confirms less",
    TRUSTED,
    [agrees("a"), agrees("b", 490)],
    { trust: TRUSTED, ...verified(500, "a") },
  ],
  ["a shallow change is a rewind", TRUSTED, [diverges("a", 498), silent("b")], rewound("a")],
  ["a deep change is a halt", TRUSTED, [diverges("a", 100)], { trust: HALTED }],
  [
    "another's word is a dispute",
    TRUSTED,
    [agrees("a"), diverges("b", 498)],
    { trust: DISPUTED, ...verified(497) },
  ],
  [
    "so it is while the giver is silent",
    TRUSTED,
    [silent("a"), diverges("b", 498)],
    { trust: DISPUTED, ...verified(0) },
  ],
  ["a dispute ends in reading again", DISPUTED, [agrees("a")], { trust: TRUSTED, rereadAfter: 497 }],
  ["or in a rewind, if the giver is removed", DISPUTED, [diverges("b", 498)], rewound("b")],
  ["also if the one that is left has pruned", DISPUTED, [pruned("b")], rewound("b")],
  ["but not while one that might tell is silent", DISPUTED, [pruned("b"), silent("c")], { trust: DISPUTED }],
  ["a halt lifts with the stored history", HALTED, [agrees("a")], { trust: TRUSTED, rereadAfter: 99 }],
  ["and not with a part of it", HALTED, [agrees("a", 400)], { trust: HALTED }],
])("%s", ([, trust, views, verdict]) => {
  const evidence = { newest: { sequence: 500, provider: "a" }, views, partiesAgree: trust === DISPUTED };
  expect(judge(trust, evidence)).toEqual(verdict);
});
