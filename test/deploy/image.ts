import { cpSync, mkdirSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { packagePath } from "../../libs/platform/config/package-path.ts";
import { read, run, tool } from "./tools.ts";

/**
 * Follows the Dockerfile without an engine: a stage is a folder, and its base image is this machine with the
 * tools' Node. Nothing is isolated, so a RUN step must keep to its working folder.
 */
export async function buildImage(folder) {
  const context = join(folder, "context");
  for (const [, path] of read(".dockerignore").matchAll(/^!(.+)$/gm))
    cpSync(packagePath(path), join(context, path), { recursive: true });

  const PATH = [dirname(tool("node")), process.env.PATH].join(delimiter);
  // Vitest's NODE_ENV, and the variables of the npm that started it, would change what is installed and where.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(NODE_ENV|npm_config_\w*prefix|npm_(?!config_).*)$/.test(name),
  );
  const stages = {};
  let stage = {};
  const instructions = {
    FROM(text) {
      const [base, name = "final"] = text.split(" AS ");
      stage = { base, root: join(folder, name), env: { PATH } };
      stages[name] = stage;
    },
    WORKDIR(path) {
      stage.workdir = path;
      stage.cwd = join(stage.root, path);
      mkdirSync(stage.cwd, { recursive: true });
    },
    COPY(text) {
      const from = stages[/--from=(\S+)/.exec(text)?.[1]]?.root ?? context;
      const sources = text.split(" ").filter((word) => !word.startsWith("--"));
      const target = sources.pop();
      for (const source of sources) {
        const to = join(stage.cwd, target, target.endsWith("/") ? source : "");
        cpSync(join(from, source), to, { recursive: true, verbatimSymlinks: true });
      }
    },
    RUN: (script) =>
      run("/bin/sh", ["-c", script], {
        cwd: stage.cwd,
        env: { ...Object.fromEntries(inherited), ...stage.env },
      }),
    ENV(text) {
      for (const [name, value] of text.split(" ").map((pair) => pair.split("=")))
        stage.env[name] = value.replace(stage.workdir, stage.cwd).replace("$PATH", PATH);
    },
    USER: (user) => Object.assign(stage, { user }),
    EXPOSE: (port) => Object.assign(stage, { port }),
    ENTRYPOINT: (json) => Object.assign(stage, { entrypoint: JSON.parse(json) }),
    CMD: (json) => Object.assign(stage, { command: JSON.parse(json) }),
  };
  for (const [, name, text] of read("Dockerfile").matchAll(/^([A-Z]+) (.*)$/gm))
    await instructions[name](text);
  return stage;
}
