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

/** How each kind of URL turns TLS on. */
const TLS_SWITCHES: Record<string, string> = {
  DATABASE_URL: "sslmode=verify-full",
  REDIS_URL: "rediss://",
};

/** What to try, by the way that a connection failed. */
export function connectionFix(detail: string, setting: string): string {
  const matchTls = `${setting} has ${TLS_SWITCHES[setting] ?? "https://"} if, and only if, the server speaks TLS`;
  const fixes: [RegExp, string][] = [
    [/ENOENT|EACCES/, `Correct the file named in ${setting}, and let this user read it.`],
    [/altnames/, `Use a host name in ${setting} that the server's certificate lists.`],
    [/certificate has expired/, "Renew the server's certificate."],
    [/certificate/i, "For a private authority, set NODE_EXTRA_CA_CERTS to the path of its certificate."],
    [/\b(SSL|TLS)\b|no encryption/, `Check that ${matchTls}.`],
    [
      /password|WRONGPASS|NOAUTH|authentication|answered 40[13]/i,
      `Correct the credentials in ${setting}. Special characters must be percent-encoded.`,
    ],
    [/NOPERM/, "Allow this user that command."],
    [/does not exist|no such database/, `Create the database or user, or correct ${setting}.`],
    [/DB index/, `Correct the database number at the end of ${setting}.`],
    [/ENOTFOUND|EAI_AGAIN/, `Correct the host name in ${setting}, or this machine's DNS.`],
    [
      /answered 429|no requests left/,
      "Wait for its limit to reset, and set PROVIDER_REQUESTS_PER_HOUR below that limit.",
    ],
    [/answered 5\d\d/, `The fault is the provider's. List a second one in ${setting} to fail over to.`],
    [/ECONNREFUSED/, `Check that the server is running, at the host and port in ${setting}.`],
  ];
  return (
    fixes.find(([pattern]) => pattern.test(detail))?.[1] ??
    `Check that the server can be reached from here, and that ${matchTls}.`
  );
}
