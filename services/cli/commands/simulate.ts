import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { startDemoNetwork } from "../../../libs/dev/simulator/demo.ts";
import { loadSettings } from "../../../libs/platform/config/settings.ts";
import { refuseField } from "../../../libs/platform/input/refusal.ts";
import { type Format, printRecord } from "../output.ts";
import { stopSignal } from "./run.ts";

const STATE_FILE = ".landfall/simulator-ledgers";

export async function simulate(format: Format): Promise<void> {
  const stopped = once(stopSignal(), "abort");
  const { HOST: host, PORT: port } = loadSettings(process.env, []);
  mkdirSync(dirname(STATE_FILE), { recursive: true });
  const network = await startDemoNetwork(STATE_FILE, { host, port }).catch((error: NodeJS.ErrnoException) => {
    throw error.syscall === "listen" ? refuseField("PORT", `cannot be listened on: ${error.message}`) : error;
  });
  printRecord(
    {
      passphrase: network.passphrase,
      horizon_url: network.horizonUrl,
      rpc_url: network.rpcUrl,
      wallet: network.wallet,
      assets: network.assets.join(" "),
      muxed_ids: network.customers.map(({ muxedId }) => muxedId).join(" "),
      contract: network.contract,
      first_ledger: network.firstLedger,
    },
    format,
  );
  await stopped;
  await network.close();
}
