export interface Check {
  subject: string;
  status: "ok" | "warning" | "fault";
  detail: string;
  fix: string | null;
}

export const ok = (subject: string, detail: string): Check => ({ subject, status: "ok", detail, fix: null });
export const warning = (subject: string, detail: string, fix: string): Check => ({
  subject,
  status: "warning",
  detail,
  fix,
});
export const fault = (subject: string, detail: string, fix: string): Check => ({
  subject,
  status: "fault",
  detail,
  fix,
});

/** What to try, by the way that a connection failed. */
export function connectionFix(detail: string, setting: string): string {
  if (/certificate|self.signed|SSL|TLS/i.test(detail)) {
    return `Check that ${setting} asks for TLS exactly if the server speaks it. For a private authority, set NODE_EXTRA_CA_CERTS to its certificate.`;
  }
  if (/password|WRONGPASS|NOAUTH|authentication|answered 40[13]/i.test(detail))
    return `Correct the credentials in ${setting}. Special characters must be percent-encoded.`;
  if (/does not exist/.test(detail)) return `Create it, or correct ${setting}.`;
  return `Check that the server is running, and that the host and port in ${setting} can be reached from here.`;
}
