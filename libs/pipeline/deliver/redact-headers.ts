const MIN_MATCH = 6;

/** The ways in which a receiver is likely to quote a value. */
function formsOf(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const basic = /^basic +(.+)/i.exec(value)?.[1];
  const login = basic ? Buffer.from(basic, "base64").toString().split(":") : [];
  return [value, ...value.split(" "), json, json.replaceAll("/", "\\/"), encodeURIComponent(value), ...login];
}

/** Hides header values in a response. Any six characters of one are enough, since an echo may be cut short. */
export function redactHeaders(text: string, headers: Record<string, string>): string {
  const forms = [...new Set(Object.values(headers).flatMap(formsOf))].filter(Boolean);
  if (forms.length === 0) return text;
  const masked = text.split("");
  const isInWord = (index: number): boolean => /[a-z\d]/i.test(text[index] ?? "");
  for (let start = 0; start < text.length; start++) {
    for (const form of forms) {
      const end = start + Math.min(MIN_MATCH, form.length);
      if (end > text.length || !form.includes(text.slice(start, end))) continue;
      // A short value such as "1" is part of many other words.
      if (form.length >= MIN_MATCH || !(isInWord(start - 1) || isInWord(end))) masked.fill("\0", start, end);
    }
  }
  return masked.join("").replace(/\0+/g, "[redacted]");
}
