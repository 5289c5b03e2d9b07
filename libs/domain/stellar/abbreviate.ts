export const abbreviate = (address: string): string => `${address.slice(0, 4)}..${address.slice(-4)}`;
