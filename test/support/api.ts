/** A client for whichever address `urlOf` gives at the time. A string body is sent as it is. */
export function apiClient(urlOf, token) {
  async function request(method, path, body, headers = {}) {
    const response = await fetch(urlOf() + path, {
      method,
      headers: {
        authorization: `Bearer ${token}`,
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = text && response.headers.get("content-type")?.includes("json");
    return { status: response.status, body: isJson ? JSON.parse(text) : text, headers: response.headers };
  }

  /** The body of a request that a test's set-up relies on. */
  async function must(method, path, body) {
    const answer = await request(method, path, body);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(answer.body)}`);
    return answer.body;
  }

  return {
    must,
    get: (path, headers) => request("GET", path, undefined, headers),
    post: (path, body, headers) => request("POST", path, body, headers),
    patch: (path, body, headers) => request("PATCH", path, body, headers),
    delete: (path, headers) => request("DELETE", path, undefined, headers),
    /** Every item of a list, in the API's order. */
    async all(path) {
      const [route, search] = path.split("?");
      const query = new URLSearchParams(search);
      if (!query.has("limit")) query.set("limit", "200");
      const items = [];
      for (;;) {
        const { data, next_cursor } = await must("GET", `${route}?${query}`);
        items.push(...data);
        if (!next_cursor || data.length === 0) return items;
        query.set("cursor", next_cursor);
      }
    },
  };
}
