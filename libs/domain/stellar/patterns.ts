// Shapes only. No checksum is checked.
export const ACCOUNT = /^G[A-Z2-7]{55}$/;
export const ADDRESS = /^[GC][A-Z2-7]{55}$/;
export const TX_HASH = /^[0-9a-f]{64}$/;
