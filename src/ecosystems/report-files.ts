// Finds the report files that a command writes, and no older one.
import { parseObject } from "../state/files.js"

/** Runs a Node script where the check runs. Gives the lines that it printed, or undefined if it failed. */
export type RunScript = (source: string, input: string) => Promise<string[] | undefined>

/** The patterns are sources of regular expressions, for paths as they are reached from `base`. */
export interface ReportSearch {
  /** A folder, or the one file. */
  base: string
  depth: number
  matches: string
  /** Folders that are not entered. */
  skips: string
  /** Old reports that get one more line end first. */
  outdates?: string
}

export interface ReportFile {
  path: string
  /** The index of the search that found it. */
  search: number
  /** Whether the command has changed it, and whether its time says that it did. */
  changed: boolean
  recent: boolean
  /** Absent if it is unchanged, or cannot be read. */
  text?: string
}

/**
 * It is started as the check is, since under a mount only such a process sees what the check wrote. With no stamps it
 * prints one for each report. Given those, it prints a line for each report.
 */
const SOURCE = String.raw`
const fs = require("fs")
const { searches, stamps, since } = JSON.parse(fs.readFileSync(0, "utf8"))
const attempt = (act) => { try { return act() } catch {} }

function* filesIn(folder, depth, skips) {
  for (const entry of attempt(() => fs.readdirSync(folder, { withFileTypes: true })) || []) {
    const path = folder + "/" + entry.name
    if (!entry.isDirectory()) yield path
    else if (depth > 1 && !skips.test(path)) yield* filesIn(path, depth - 1, skips)
  }
}

const found = {}
for (const [search, { base, depth, matches, skips, outdates }] of searches.entries()) {
  const wanted = new RegExp(matches)
  for (const path of [base, ...filesIn(base, depth, new RegExp(skips))].filter((path) => wanted.test(path))) {
    if (!stamps && outdates && new RegExp(outdates).test(path)) attempt(() => fs.appendFileSync(path, "\n"))
    const stats = attempt(() => fs.statSync(path, { bigint: true }))
    if (!stats || !stats.isFile()) continue
    found[path] = stats.size + " " + stats.mtimeNs
    if (!stamps) continue
    const changed = found[path] !== stamps[path]
    // What the tests printed is most of a large report.
    const short = (text) => text.replace(/<!\[CDATA\[[^]*?(\]\]>|$)/g, (all, end) => all.length > 20000 ? all.slice(0, 20000) + end : all)
    const read = () => { const text = fs.readFileSync(path, "utf8"); return /^\s*</.test(text) ? short(text) : text }
    const text = changed && stats.size < 200e6 ? attempt(read) : undefined
    console.log(JSON.stringify({ path, search, changed, recent: stats.mtimeMs >= since, text }))
  }
}
if (!stamps) console.log(JSON.stringify(found))
`
/** Some file systems keep times in steps of two seconds. */
const CLOCK_STEP_MS = 2000

/** To be called before the command, and what it gives after it. That gives undefined if the search itself failed. */
export async function watchReportFiles(
  run: RunScript,
  searches: ReportSearch[],
): Promise<() => Promise<ReportFile[] | undefined>> {
  const stamps = parseObject<object>((await run(SOURCE, JSON.stringify({ searches })))?.[0] ?? "")
  const since = Date.now() - CLOCK_STEP_MS
  return async () => {
    const lines = stamps ? await run(SOURCE, JSON.stringify({ searches, stamps, since })) : undefined
    return lines?.flatMap((line) => parseObject<ReportFile>(line) ?? [])
  }
}
