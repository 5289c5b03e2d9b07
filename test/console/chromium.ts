import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { aptInstall, installWithHomebrew } from "../../libs/dev/local-servers/install.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const MAC_APPS = ["Chromium", "Google Chrome"].map(
  (name) => `/Applications/${name}.app/Contents/MacOS/${name}`,
);
const IS_MAC = process.platform === "darwin";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

function find() {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const paths = [...NAMES.flatMap((name) => folders.map((folder) => join(folder, name))), ...MAC_APPS];
  return process.env.CHROMIUM_PATH || paths.find((path) => existsSync(path));
}

/** Installs the browser first where there is none. */
export function launchChromium() {
  if (!find()) {
    if (IS_MAC) installWithHomebrew({ formula: "google-chrome" });
    else aptInstall("chromium");
  }
  const executablePath = find();
  if (executablePath) return chromium.launch({ executablePath, args: FLAGS });
  const command = IS_MAC ? "brew install google-chrome" : "sudo apt-get install chromium";
  throw new Error(`The console's tests need Chromium. Set CHROMIUM_PATH, or install it with: ${command}`);
}
