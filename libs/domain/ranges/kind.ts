export const STREAM_KINDS = ["wallet", "contract"] as const;
export type StreamKind = (typeof STREAM_KINDS)[number];
