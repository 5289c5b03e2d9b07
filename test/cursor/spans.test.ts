import fc from "fast-check";
import { expect, test } from "vitest";
import { contains, reach, union, without } from "../../libs/domain/ranges/spans.ts";

// Beyond 2^53, where neighbours would merge if any of this went through a float.
const BASE = 2n ** 60n;
const position = fc.bigInt(BASE, BASE + 30n);
const span = fc.record({ after: position, through: position });
const set = fc.array(span, { maxLength: 4 });

function members(spans) {
  const all = [];
  for (const { after, through } of spans) for (let at = after + 1n; at <= through; at++) all.push(at);
  return all;
}

test("spans behave as plain sets of positions do", () => {
  const property = fc.property(span, set, set, (one, first, second) => {
    const before = structuredClone([first, second]);
    const model = new Set(members([...first, ...second]));

    const merged = union(first, second);
    expect(members(merged)).toEqual([...model].sort());
    expect(merged).toHaveLength([...model].filter((at) => !model.has(at - 1n)).length);

    const rest = members([one]).filter((at) => !model.has(at));
    expect(members(without(one, first, second))).toEqual(rest);
    expect(contains([...first, ...second], one)).toBe(rest.length === 0);

    let end = one.after;
    while (model.has(end + 1n)) end++;
    expect(reach(one.after, first, second)).toBe(end);
    expect([first, second]).toEqual(before);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
