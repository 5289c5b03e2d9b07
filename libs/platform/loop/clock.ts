/** Time and randomness, passed in so that a simulation can replay a run. */
export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  /** Uniform in [0, 1). */
  random(): number;
  /** Returns the way to cancel the call. */
  after(ms: number, callback: () => void): () => void;
}

export const SYSTEM_CLOCK: Clock = {
  now: () => Date.now(),
  random: () => Math.random(),
  after(ms, callback) {
    const timer = setTimeout(callback, Math.max(0, ms));
    return () => clearTimeout(timer);
  },
};

/** Twelve hex digits. */
export const randomTag = (clock: Clock): string =>
  Math.floor(clock.random() * 2 ** 48)
    .toString(16)
    .padStart(12, "0");
