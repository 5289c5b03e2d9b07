import { readFile } from "node:fs/promises";
import { STATUS_CODES } from "node:http";
import formbody from "@fastify/formbody";
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { renderToString } from "preact-render-to-string";
import { z } from "zod";
import type { Context } from "../../../libs/operations/context.ts";
import { packagePath } from "../../../libs/platform/config/package-path.ts";
import { explain } from "../../../libs/platform/http/server.ts";
import { parseInput, Refusal } from "../../../libs/platform/input/refusal.ts";
import { requireToken } from "../auth.ts";
import { pageHeaders } from "./headers.ts";
import { contract, contracts } from "./pages/contracts.tsx";
import { creator } from "./pages/creator.tsx";
import { deadLetters } from "./pages/dead-letters.tsx";
import { deposit } from "./pages/deposit.tsx";
import { deposits, quarantine } from "./pages/deposit-lists.tsx";
import { endpoint, endpoints } from "./pages/endpoints.tsx";
import { downloadExport, exportForm } from "./pages/export.tsx";
import { overview } from "./pages/overview.tsx";
import { streams } from "./pages/streams.tsx";
import { Layout } from "./parts/layout.tsx";
import { Text } from "./parts/values.tsx";
import {
  CurrentVisit,
  type Fields,
  linkTo,
  type Page,
  type Refused,
  type Screen,
  type Visit,
} from "./screen.ts";

const SCREENS = [
  overview,
  streams,
  deposits,
  deposit,
  quarantine,
  endpoints,
  endpoint,
  deadLetters,
  contracts,
  contract,
  creator,
  exportForm,
];

const STATIC_FILES = { "console.css": "text/css; charset=utf-8", "icon.svg": "image/svg+xml" };

const HEADERS = pageHeaders({ "style-src": "'self'", "img-src": "'self'", "form-action": "'self'" });

const UNLISTED = { schema: { hide: true } };

const strings = z.record(z.string(), z.string("must be given once"));

/** A browser sends the fields that were left blank too. */
const fieldsOf = (input: unknown): Fields =>
  Object.fromEntries(
    Object.entries(parseInput(strings, { ...(input as object) })).filter(([, value]) => value.trim() !== ""),
  );

function send(reply: FastifyReply, visit: Visit, { title, body }: Page): FastifyReply {
  const html = renderToString(
    <CurrentVisit.Provider value={visit}>
      <Layout title={title}>{body}</Layout>
    </CurrentVisit.Provider>,
  );
  return reply.type("text/html; charset=utf-8").send(`<!doctype html>${html}`);
}

function addScreen(server: FastifyInstance, context: Context, screen: Screen): void {
  const pathFor = ({ params }: FastifyRequest): string =>
    screen.path.replace(/:(\w+)/g, (_, name) => encodeURIComponent((params as Fields)[name] ?? ""));

  async function show(
    request: FastifyRequest,
    reply: FastifyReply,
    refusedAct?: Refused,
  ): Promise<FastifyReply> {
    const { done: actName, ...query } = fieldsOf(request.query);
    const page = await screen.load(context, query, request.params as Fields);
    const done = screen.acts?.find(({ name }) => name === actName)?.done;
    const refused = refusedAct ?? page.refused;
    const visit = { operator: request.operator, path: pathFor(request), query, done, refused };
    return send(reply.code(refused?.refusal.statusCode ?? 200), visit, page);
  }

  server.get(screen.path, UNLISTED, (request, reply) => show(request, reply));
  for (const { name, role, perform } of screen.acts ?? []) {
    server.post(`${screen.path}/${name}`, { ...UNLISTED, config: { role } }, async (request, reply) => {
      const [query, typed] = [fieldsOf(request.query), fieldsOf(request.body)];
      try {
        await perform(request.operator, typed, request.params as Fields);
      } catch (refusal) {
        if (refusal instanceof Refusal) return show(request, reply, { form: name, typed, refusal });
        throw refusal;
      }
      return reply.redirect(linkTo(pathFor(request), { ...query, done: name }), 303);
    });
  }
}

export async function serveConsole(server: FastifyInstance, context: Context): Promise<void> {
  // These hold no data, and the page that asks for the token needs them.
  for (const [name, type] of Object.entries(STATIC_FILES)) {
    const content = await readFile(packagePath("services/api/console/static", name));
    server.get(`/${name}`, UNLISTED, (_request, reply) =>
      reply
        .headers({ ...HEADERS, "cache-control": "max-age=300" })
        .type(type)
        .send(content),
    );
  }

  await server.register(async (scope) => {
    await scope.register(formbody);
    scope.addHook("onRequest", async (_request, reply) => void reply.headers(HEADERS));
    scope.addHook("onRequest", requireToken(context, "page"));
    scope.setErrorHandler((error: FastifyError, request, reply) => {
      const [status, message] = explain(error, request, context.log);
      const body = (
        <p>
          <Text multiline>{message}</Text>
        </p>
      );
      return send(
        reply.code(status),
        { operator: request.operator, path: "", query: {} },
        { title: STATUS_CODES[status] ?? "Error", body },
      );
    });
    for (const screen of SCREENS) addScreen(scope, context, screen);
    scope.get("/export/file", UNLISTED, ({ query }, reply) =>
      downloadExport(context, fieldsOf(query), reply),
    );
  });
}
