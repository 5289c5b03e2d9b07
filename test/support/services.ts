import { ProcessContext } from "../../app/context.ts";
import { runServices } from "../../app/run-services.ts";
import { loadSettings } from "../../libs/platform/config/settings.ts";
import { createLogger } from "../../libs/platform/log/logger.ts";
import { loadServices, needsOf } from "../../services/cli/commands/run.ts";

export function openContext({ env, logs, resolver }, needs = []) {
  const settings = loadSettings(env, needs);
  const log = createLogger(settings.LOG_LEVEL, { write: (line) => logs.push(JSON.parse(line)) });
  return new ProcessContext(settings, log, resolver);
}

/** What `landfall run` does, in this process and with connections of its own. Resolves once it is ready. */
export async function startInstance(names, surroundings) {
  const services = await loadServices(names);
  const context = openContext(surroundings, needsOf(services));
  const stopping = new AbortController();
  let finished = Promise.resolve();
  const url = await new Promise((resolve, reject) => {
    finished = runServices(context, services, stopping.signal, (url) => {
      resolve(url);
      return { close: async () => {} };
    }).finally(() => context.close());
    finished.catch(reject);
  });
  return {
    names,
    url,
    context,
    stopped: stopping.signal,
    stop() {
      stopping.abort();
      return finished;
    },
  };
}
