import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../libs/platform/config/package-path.ts";

/** A private copy of the built package, which a rebuild cannot change under a run and a test may patch. */
export async function copyBuild(folder, patches = []) {
  for (const part of ["package.json", "dist", "drizzle", "services/api/console/static"]) {
    cpSync(packagePath(part), join(folder, part), { recursive: true });
  }
  symlinkSync(packagePath("node_modules"), join(folder, "node_modules"));
  for (const { file, find, replace } of patches) {
    const parts = readFileSync(join(folder, file), "utf8").split(find);
    if (parts.length !== 2) {
      throw new Error(`The patch no longer applies: ${file} must hold exactly one "${find}"`);
    }
    writeFileSync(join(folder, file), parts.join(replace));
  }
  // The copy's own launcher starts the copy's CLI.
  const { CLI, ServiceProcess } = await import(join(folder, "dist/bench/harness/service-process.js"));
  return { CLI, ServiceProcess };
}
