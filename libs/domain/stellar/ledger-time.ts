/** Ledgers close on whole seconds. */
export const ledgerTime = (time: Date): string => `${time.toISOString().slice(0, -5)}Z`;
