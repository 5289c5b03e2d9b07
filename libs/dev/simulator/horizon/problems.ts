const PROBLEMS = {
  bad_request: [400, "Bad Request", "The request you sent was invalid in some way."],
  not_found: [404, "Resource Missing", "The resource at the url requested was not found."],
  before_history: [
    410,
    "Data Requested Is Before Recorded History",
    "This instance keeps only recent history.",
  ],
  rate_limit_exceeded: [429, "Rate Limit Exceeded", "The rate limit for the requesting IP address is over."],
  server_error: [500, "Internal Server Error", "An error occurred while processing this request."],
  service_unavailable: [503, "Service Unavailable", "The request cannot be serviced at this time."],
  stale_history: [503, "Historical DB Is Too Stale", "The history database is out of date."],
  timeout: [504, "Timeout", "Your request timed out before completing."],
} as const;

/** One of Horizon's error responses. */
export class Problem extends Error {
  readonly status: number;
  readonly body: string;

  constructor(name: keyof typeof PROBLEMS, extras?: { invalid_field: string; reason: string }) {
    super(name);
    const [status, title, detail] = PROBLEMS[name];
    const type = `https://stellar.org/horizon-errors/${name}`;
    this.status = status;
    this.body = JSON.stringify({ type, title, status, detail, extras });
  }
}

export const badField = (field: string, reason: string): Problem =>
  new Problem("bad_request", { invalid_field: field, reason });
