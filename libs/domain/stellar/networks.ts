export const KNOWN_NETWORKS = {
  pubnet: {
    passphrase: "Public Global Stellar Network ; September 2015",
    horizonUrl: "https://horizon.stellar.org",
    // The foundation runs no public RPC for this network.
    rpcUrl: undefined,
  },
  testnet: {
    passphrase: "Test SDF Network ; September 2015",
    horizonUrl: "https://horizon-testnet.stellar.org",
    rpcUrl: "https://soroban-testnet.stellar.org",
  },
} as const;

export const knownNetwork = (name: string): (typeof KNOWN_NETWORKS)["pubnet" | "testnet"] | undefined =>
  name === "pubnet" || name === "testnet" ? KNOWN_NETWORKS[name] : undefined;

export const passphraseOf = (nameOrPassphrase: string): string =>
  knownNetwork(nameOrPassphrase)?.passphrase ?? nameOrPassphrase;
