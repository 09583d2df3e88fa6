// The steps by which a confinement can be loosened, to find the one that a failing command needs.
import { existsSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, join } from "node:path"
import { inTree, liesIn } from "../names.js"
import { realPath } from "../repository.js"
import type { Confinement, Sandbox } from "./confinement.js"
import { withheldFrom } from "./credentials.js"
import { canThrowAway } from "./detect.js"
import { serviceSockets } from "./layout.js"

export interface Loosening {
  line: "may use" | "may write"
  /** As a loop writes it. */
  entry: string
  /** The command, or what it printed, speaks of it. */
  named: boolean
  /** It gives the command nothing that lasts, so it can be tried on anybody's code. */
  harmless: boolean
  apply(confinement: Confinement): Confinement
}

/** How the system words a write that the sandbox refuses: on Linux, and on macOS. */
export const REFUSED_WRITE =
  process.platform === "darwin" ? /operation not permitted|\bEPERM\b/i : /read-only file ?system|\bEROFS\b/i
const QUOTED_OR_BARE_PATH = /['"‘`](\/[^'"’`]+)['"’`]|(?<![\w.:/])(\/[^\s'"’`:,()]+)/g
const MAX_FOLDERS = 8

/** All that `confinement` takes from a command. `said` is the command's text and its output. */
export function looseningsOf(
  sandbox: Sandbox,
  confinement: Confinement,
  env: NodeJS.ProcessEnv,
  said: string,
): Loosening[] {
  const home = realPath(env.HOME ?? homedir())
  const written = (path: string): string => (liesIn(path, home) ? join("~", inTree(home, path) ?? "") : path)
  const use = (entry: string, named: boolean): Loosening => ({
    ...{ line: "may use", entry, named, harmless: false },
    apply: (old) => ({ ...old, mayUse: old.mayUse === "all" ? "all" : [...(old.mayUse ?? []), entry] }),
  })
  const { variables, paths, given } = withheldFrom(confinement, env)
  const byVariable = variables.map((name) => use(name, said.includes(name)))
  if (sandbox.kind === "none") return byVariable

  const sockets = serviceSockets(env).filter((path) => !given.includes(realPath(path)))
  const write = ({ folder, entry }: { folder: string; entry: string }, named: boolean): Loosening[] => {
    const harmless = canThrowAway(sandbox, folder)
    const apply = (old: Confinement): Confinement =>
      harmless
        ? { ...old, throwaway: [...(old.throwaway ?? []), folder] }
        : { ...old, writable: [...old.writable, folder] }
    return harmless || named ? [{ line: "may write", entry: written(entry), named, harmless, apply }] : []
  }
  const isClosed = (path: string): boolean =>
    [...confinement.hidden, ...paths].some((mask) => liesIn(path, realPath(mask)))
  const refused = refusedWrites(said).filter(({ entry }) => !isClosed(entry))
  const steps = [
    ...byVariable,
    ...paths.map((path) => use(written(path), said.includes(inTree(home, path) ?? path))),
    // A client that cannot connect names its service, if not the socket.
    ...sockets.map((path) => use(written(path), new RegExp(`\\b${wordOf(path)}\\b`, "i").test(said))),
    ...refused.slice(0, MAX_FOLDERS).flatMap((place) => write(place, true)),
  ]
  // A write can fail without a word, and nearly all are to the home folder.
  const suspect =
    steps.some(({ named }) => named) || paths.length + variables.length > 0 || /\$\{?HOME\b|~\//.test(said)
  const hasHome = refused.some(({ entry }) => entry === home)
  return suspect ? [...steps, ...(hasHome ? [] : write({ folder: home, entry: home }, false))] : []
}

/** The lines that make `steps` part of a loop. */
export function linesFor(steps: Loosening[]): string[] {
  return (["may use", "may write"] as const).flatMap((line) => {
    const entries = steps
      .filter((step) => step.line === line)
      .map(({ entry }) => (/[\s,#]/.test(entry) ? `"${entry}"` : entry))
    return entries.length > 0 ? [`${line}: ${entries.join(", ")}`] : []
  })
}

/** The fewest of `steps` that are enough, given that all of them are. It halves, so it asks about few sets. */
export async function fewestOf(
  steps: Loosening[],
  isEnough: (steps: Loosening[]) => Promise<boolean>,
  kept: Loosening[] = [],
): Promise<Loosening[]> {
  if (steps.length <= 1) return steps
  const ordered = steps.toSorted((a, b) => Number(b.named) - Number(a.named))
  const named = steps.filter((step) => step.named).length
  const cut = named > 0 && named < steps.length ? named : steps.length >> 1
  const [first, second] = [ordered.slice(0, cut), ordered.slice(cut)]
  for (const half of [first, second]) if (await isEnough([...kept, ...half])) return fewestOf(half, isEnough, kept)
  const ofSecond = await fewestOf(second, isEnough, [...kept, ...first])
  return [...(await fewestOf(first, isEnough, [...kept, ...ofSecond])), ...ofSecond]
}

/** For each path that could not be written: the nearest folder that is there, and what `may write` should name. */
function refusedWrites(said: string): { folder: string; entry: string }[] {
  const places = new Map<string, string>()
  for (const line of said.split("\n").filter((each) => REFUSED_WRITE.test(each))) {
    // A shell starts its line with its own name, and a script's.
    const [, quoted, bare] = [...line.matchAll(QUOTED_OR_BARE_PATH)].at(-1) ?? []
    const path = realPath(quoted ?? bare ?? "/")
    let [folder, below] = [path, path]
    while (!existsSync(folder) || !statSync(folder).isDirectory()) [below, folder] = [folder, dirname(folder)]
    // `may write` opens what is there, and makes a missing folder, but cannot make a file.
    const isOwn = existsSync(below)
      ? /^\.[^.]*$/.test(basename(below))
      : below !== path || /mkdir|create dir/i.test(line)
    if (folder !== "/") places.set(isOwn ? below : folder, folder)
  }
  return Array.from(places, ([entry, folder]) => ({ folder, entry }))
}

function wordOf(socket: string): string {
  if (/systemd|bus/.test(socket)) return "(?:systemctl|systemd|d-?bus)"
  if (socket.includes("tmux")) return "tmux"
  return basename(socket).replace(/\W.*/, "") || "docker"
}
