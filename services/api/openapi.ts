import swagger from "@fastify/swagger";
import type { FastifyInstance } from "fastify";
import { jsonSchemaTransform, jsonSchemaTransformObject } from "fastify-type-provider-zod";
import { problemView } from "../../libs/platform/http/server.ts";

/** Builds the document from the schemas of the routes that are added after this. */
export async function describeRoutes(server: FastifyInstance): Promise<void> {
  await server.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Landfall", version: "1" },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform: (route) => {
      if (!route.url.startsWith("/v1/")) return jsonSchemaTransform(route);
      const response = { ...(route.schema.response as object), default: problemView };
      return jsonSchemaTransform({
        ...route,
        schema: { tags: [route.url.split("/")[2] ?? ""], ...route.schema, response },
      });
    },
    transformObject: jsonSchemaTransformObject,
  });
}
