const MOST_REMEMBERED = 20_000;

/** A cache that starts again when full, which costs a hit nothing to keep in order. */
export function remembered<Value>(cache: Map<string, Value>, key: string, make: () => Value): Value {
  const known = cache.get(key);
  if (known !== undefined) return known;
  if (cache.size >= MOST_REMEMBERED) cache.clear();
  const value = make();
  cache.set(key, value);
  return value;
}
