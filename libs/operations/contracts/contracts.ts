import { z } from "zod";
import { presentStream, streamView } from "../../domain/ranges/view.ts";
import { CREATOR_KEYS, mappingSchema } from "../../domain/trades/mapping.ts";
import * as field from "../../platform/input/fields.ts";
import { decodeSerialCursor, type Listing, type PageQuery, toListing } from "../../platform/input/paging.ts";
import { found, refuseField } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import type { Database, Queryable } from "../../store/db/database.ts";
import { insertStream, lockStream, renewGeneration } from "../../store/streams/streams.ts";
import {
  type Contract,
  findContract,
  insertContract,
  selectContracts,
  updateContract,
} from "../../store/trades/contracts.ts";
import type { Operator } from "../context.ts";
import { changeStream, resolveStart, startLedger } from "../wallets/streams.ts";
import { rebuild } from "./rebuild.ts";

export const contractChanges = z
  .strictObject({
    contract_id: field.contract,
    start_ledger: startLedger,
    paused: z.boolean(),
    mapping: mappingSchema,
  })
  .partial();

export const newContract = contractChanges.required({ contract_id: true });

export const contractView = z
  .object({ contract_id: z.string(), ...streamView.shape, mapping: mappingSchema })
  .meta({ id: "Contract" });
export type ContractView = z.output<typeof contractView>;

const presentContract = ({ stream, mapping }: Contract): ContractView => ({
  contract_id: stream.address,
  ...presentStream(stream),
  mapping,
});

export const getContract = async (db: Queryable, address: string): Promise<ContractView> =>
  presentContract(found(await findContract(db, address), "contract"));

export async function listContracts(
  db: Database,
  { limit, cursor }: PageQuery,
): Promise<Listing<ContractView>> {
  const rows = await selectContracts(db, decodeSerialCursor(cursor), limit + 1);
  return toListing(rows, limit, ({ stream }) => [stream.id], presentContract);
}

export async function addContract(
  { context, actor }: Operator,
  input: z.output<typeof newContract>,
): Promise<ContractView> {
  const { contract_id: address, paused = false, mapping = CREATOR_KEYS } = input;
  const start = await resolveStart(context.pool, "contract", input.start_ledger ?? "now");
  return context.changeStreams(async (tx) => {
    const stream = await insertStream(tx, { address, kind: "contract", start, paused });
    await insertContract(tx, { streamId: stream.id, mapping });
    await audit(tx, actor, "contract.add", address, {
      ...input,
      start_ledger: presentStream(stream).start_ledger,
    });
    return getContract(tx, address);
  });
}

export async function changeContract(
  operator: Operator,
  address: string,
  changes: z.output<typeof contractChanges>,
): Promise<ContractView> {
  const { context, actor } = operator;
  const { mapping, paused, start_ledger } = changes;
  if ((changes.contract_id ?? address) !== address) throw refuseField("contract_id", "cannot be changed");
  const start =
    start_ledger === undefined ? undefined : await resolveStart(context.pool, "contract", start_ledger);
  await context.changeStreams(async (tx) => {
    const stream = found(await lockStream(tx, address), "contract");
    await changeStream(tx, stream, { start, paused });
    if (mapping) {
      await updateContract(tx, stream.id, { mapping, needsRebuild: true });
      // Jobs under way were read by the old mapping.
      await renewGeneration(tx, stream.id);
    }
    await audit(tx, actor, "contract.change", address, changes);
  });
  if (mapping) await rebuild(operator, address);
  return getContract(context.db, address);
}
