// Plain JavaScript, because it runs before the compiler is installed.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

/** @param {string} path */
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  console.log("Installing packages...");
  execSync("npm ci --include=dev --ignore-scripts --loglevel=error", { stdio: "inherit" });
}
