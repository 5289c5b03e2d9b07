const NOTHING = {
  "default-src": "'none'",
  // These three do not fall back to the default.
  "base-uri": "'none'",
  "form-action": "'none'",
  "frame-ancestors": "'none'",
};

/** Headers for pages that may load what is named here and nothing else. */
export const pageHeaders = (allowed: Record<string, string>): Record<string, string> => ({
  "content-security-policy": Object.entries({ ...NOTHING, ...allowed })
    .map((directive) => directive.join(" "))
    .join("; "),
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
  // Under "no-referrer" our own forms would post `Origin: null`, and pass for another site's.
  "referrer-policy": "same-origin",
});
