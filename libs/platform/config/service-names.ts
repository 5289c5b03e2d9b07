export const SERVICE_NAMES = [
  "poller",
  "attributor",
  "store-writer",
  "webhook-dispatch",
  "verifier",
  "api",
] as const;
export type ServiceName = (typeof SERVICE_NAMES)[number];
