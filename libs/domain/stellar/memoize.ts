import { LRUCache } from "lru-cache";

const MAX_ENTRIES = 20_000;

/** A bounded cache. `make` runs for a key that is not in it. */
export function memoize<Value extends {}>(): (key: string, make: () => Value) => Value {
  const cache = new LRUCache<string, Value>({ max: MAX_ENTRIES });
  return (key, make) => {
    const known = cache.get(key);
    if (known !== undefined) return known;
    const value = make();
    cache.set(key, value);
    return value;
  };
}
