import { homedir } from "node:os"
import { join } from "node:path"
import { LoopError } from "../../api/basics.js"
import { type Backend, requireSuccess, runProgram, stateDirOf, tickCommand } from "../backend.js"
import { exclusively } from "../exclusive.js"
import { tickLogPath } from "../log.js"

const MISSING = "Install cron (Debian and Ubuntu: `apt install cron`; Fedora: `dnf install cronie`) and start it."
/** Vixie cron refuses or cuts a longer command. */
const MAX_COMMAND_BYTES = 990
/** Runs a command into the log `$0`. Without the log's folder, the shell would never start the command. */
const LOGGED = '(umask 77; mkdir -p "$(dirname "$0")"); exec "$@" >> "$0" 2>&1'

/** One line for each entry. The table is handled as bytes, since the user's own lines may be in any encoding. */
export const crontab: Backend = {
  install(entry, expression, env) {
    const words = ["/bin/sh", "-c", LOGGED, tickLogPath(stateDirOf(entry, env)), ...tickCommand(entry, env)]
    const command = `${words.map(quote).join(" ")} ${mark(entry.id)}`
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
      throw new LoopError(
        "command-too-long",
        `The paths of Node, untilmet and its state folder make a command of over ${MAX_COMMAND_BYTES} bytes, which cron does not take.`,
        "Set UNTILMET_HOME to a shorter path.",
      )
    }
    const ours = Buffer.from(`${expression.text} ${command}\n`).toString("latin1")
    // A last line with no line end stays last, and as it is.
    edit(env, (lines) => [...lines.filter(isWhole), ours, ...lines.filter((line) => !isWhole(line))])
  },
  remove: (id, env) => edit(env, (lines) => lines.filter((line) => !isOurs(line, id))),
  has: (id, env) => readTable(env).some((line) => isOurs(line, id) && !/^\s*#/.test(line)),
}

const mark = (id: string): string => `# untilmet:${id}`
const isWhole = (line: string): boolean => line.endsWith("\n")
const isOurs = (line: string, id: string): boolean => line.trimEnd().endsWith(` ${mark(id)}`)

/**
 * Quotes for cron and then the shell. Cron ends a command at a bare %, and crons differ on two backslashes in a row,
 * so each % stands escaped outside the quotes, and each backslash is followed by a quote.
 */
function quote(word: string): string {
  if (/^[\w@+:,./-]+$/.test(word)) return word
  return `'${word.replace(/['%\\]/g, (character) => (character === "\\" ? "\\''" : `'\\${character}'`))}'`
}

function readTable(env: NodeJS.ProcessEnv): string[] {
  const output = runProgram("crontab", ["-l"], MISSING, { env: { ...env, LC_ALL: "C" } })
  // Any other failure must not pass for an empty table, which would then be written over the real one.
  if (!output.ok && /no crontab for|can't open '[^']*': No such file/i.test(output.said)) return []
  const text = requireSuccess(output, "crontab -l").stdout.toString("latin1")
  return text.match(/[^\n]*\n|[^\n]+/g) ?? []
}

/** Says whether lines came or went. A user has one table for every UNTILMET_HOME, so the lock cannot be under that. */
function edit(env: NodeJS.ProcessEnv, change: (lines: string[]) => string[]): boolean {
  return exclusively(join(env.HOME ?? homedir(), ".local/state/untilmet/crontab.lock"), () => {
    const before = readTable(env)
    const after = change(before)
    if (after.length === before.length) return false
    const input = Buffer.from(after.join(""), "latin1")
    return requireSuccess(runProgram("crontab", ["-"], MISSING, { env, input }), "crontab -").ok
  })
}
