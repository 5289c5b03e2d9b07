/** One process's samples, by their name and labels as Prometheus writes them, less `landfall_`. */
export async function scrape(url) {
  const text = await (await fetch(`${url}/metrics`)).text();
  return Object.fromEntries(
    [...text.matchAll(/^landfall_(.+) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]),
  );
}
