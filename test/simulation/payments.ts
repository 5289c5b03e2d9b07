const paymentTo = ({ random }, { account }, amount) => ({
  operations: [
    { type: "payment", from: random.account(), to: account, muxedId: 7n, asset: "native", amount },
  ],
});

/** Submits a customer's payment. The result follows it: `delayMs` is from its ledger's close to its row. */
export function pay(world, wallet, amount = 10_000_000n + BigInt(world.random.int(2 ** 40))) {
  const transaction = paymentTo(world, wallet, amount);
  const ledger = world.network.submit(transaction);
  const closed = () => world.chain.ledgers[ledger - world.chain.firstLedger]?.transactions.find(isThis);
  const isThis = ({ submitted }) => submitted === transaction;
  const row = () => {
    const hash = closed()?.hash;
    return hash && world.tables.deposits.where(({ txHash }) => txHash === hash)[0];
  };
  return {
    ledger,
    get hash() {
      return closed()?.hash;
    },
    get row() {
      return row();
    },
    get delayMs() {
      return row() ? row().recordedAt - closed().closedAt : Infinity;
    },
  };
}
