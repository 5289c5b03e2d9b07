import { execFileSync } from "node:child_process";
import { packagePath } from "../../libs/platform/config/package-path.ts";

export default function setup(project) {
  const folder = execFileSync(packagePath("scripts/deploy-tools.sh"), {
    stdio: ["ignore", "pipe", "inherit"],
  });
  project.provide("tools", String(folder).trim());
}
