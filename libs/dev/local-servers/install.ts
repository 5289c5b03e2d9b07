import { spawnSync } from "node:child_process";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { isRoot } from "./account.ts";
import { createFolder, programCache, uniqueFolder } from "./folders.ts";

/** `name` is the package in both conda-forge and apt, and the service that apt sets up. */
export type Package = { name: string; minimumMajor: number; formula: string };

const SUDO = isRoot ? "" : "sudo -n";

/** In order of preference. Each does nothing where its package manager is missing. */
export const installers = [installFromConda, installWithApt, installWithHomebrew];

export function condaPrefix({ name }: Package): string {
  return join(programCache(), name);
}

export function installCommand(wanted: Package): string {
  const { name, minimumMajor, formula } = wanted;
  if (process.platform === "darwin") return `brew install ${formula}`;
  // Where apt's package is present but too old, installing it again would not help.
  if (succeeds("command -v apt-get") && !hasService(name)) return `sudo apt-get install ${name}`;
  return `micromamba create -y -p "${condaPrefix(wanted)}" -c conda-forge "${name}>=${minimumMajor}"`;
}

function installFromConda(wanted: Package): void {
  if (!succeeds("command -v micromamba")) return;
  const link = condaPrefix(wanted);
  createFolder(programCache());
  // A conda environment cannot be moved, so it is published by a link once it is whole.
  const attempt = uniqueFolder(`${link}-`);
  const script = 'umask 022; micromamba create -qy -p "$1" --override-channels -c conda-forge "$2"';
  const spec = `${wanted.name}>=${wanted.minimumMajor}`;
  const installed = install(`${wanted.name} from conda-forge into ${link}`, script, `${attempt}/env`, spec);
  if (installed && !existsSync(link)) {
    rmSync(link, { force: true });
    symlinkSync(`${attempt}/env`, link);
  } else {
    rmSync(attempt, { recursive: true, force: true });
  }
}

function installWithApt({ name }: Package): void {
  // A service that is already there is somebody's: it must be neither upgraded nor stopped.
  if (hasService(name)) return;
  aptInstall(name, `${SUDO} systemctl disable --now "$1" 2>/dev/null || ${SUDO} "/etc/init.d/$1" stop`);
}

/** Does nothing without apt, or where it would take a password. */
export function aptInstall(name: string, afterwards = ""): void {
  if (!succeeds(`command -v apt-get && ${SUDO} true`)) return;
  install(
    `${name} with apt`,
    `${SUDO} apt-get update -qq
     ${SUDO} env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "$1" || exit
     ${afterwards}`,
    name,
  );
}

export function installWithHomebrew({ formula }: Pick<Package, "formula">): void {
  if (succeeds("command -v brew")) install(`${formula} with Homebrew`, 'brew install "$1"', formula);
}

function install(what: string, script: string, ...args: string[]): boolean {
  process.stderr.write(`Installing ${what}. This happens once.\n`);
  return spawnSync("/bin/sh", ["-c", script, "sh", ...args], { stdio: ["ignore", 2, 2] }).status === 0;
}

function hasService(name: string): boolean {
  return existsSync(`/etc/init.d/${name}`);
}

function succeeds(script: string): boolean {
  return spawnSync("/bin/sh", ["-c", script], { stdio: "ignore" }).status === 0;
}
