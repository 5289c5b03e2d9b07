import { createRequire } from "node:module";
import { dirname, join } from "node:path";

// Resolved by the package's own name, which holds for the source, the build and an installed copy alike.
const root = dirname(createRequire(import.meta.url).resolve("landfall/package.json"));

export const packagePath = (...parts: string[]): string => join(root, ...parts);
