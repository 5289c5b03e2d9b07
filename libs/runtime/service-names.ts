export const SERVICE_NAMES = ["poller", "attributor", "store-writer", "webhook-dispatch", "api"] as const;
export type ServiceName = (typeof SERVICE_NAMES)[number];
