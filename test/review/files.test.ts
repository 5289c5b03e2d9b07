// Each test states the right result, and fails while the fault is open.
import { expect } from "vitest";
import { startShop } from "../admin/support.ts";
import { concurrently } from "../support/concurrently.ts";

const FILES = {
  "text memos of letters under `tag`": "customer_ref,tag\nbo,QWERTY\ncy,ZXCVBN\n",
};

for (const [name, file] of Object.entries(FILES))
  concurrently(`an import does not keep ${name} as metadata in silence`, async () => {
    const { world, wallet } = await startShop({ services: ["api"] });
    expect((await world.api.post(`/v1/wallets/${wallet}/addresses/import`, file)).status).toBe(400);
  });
