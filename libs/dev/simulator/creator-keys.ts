export * from "./creator-keys/events.ts";
export * from "./creator-keys/market.ts";
export { type Activity, type TradeTruth, tradeTruth } from "./creator-keys/truth.ts";
