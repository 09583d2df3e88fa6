import { existsSync } from "node:fs"
import { LoopError, refuseFlag } from "../../api/basics.js"
import { locate } from "../../api/find.js"
import { readCount } from "../../api/overrides.js"
import { specOf } from "../../api/spec.js"
import { DURATION_FORMS, isConfigFile, isLoopFile, parseDuration, printable } from "../../api/text.js"
import { SCHEDULES } from "../../api/unattended.js"
import { addSchedule, type ScheduleRequest } from "../../schedule/add.js"
import { parseExpression } from "../../schedule/expression.js"
import { describe } from "../../schedule/list.js"
import { localName } from "../../schedule/local.js"
import { type CronOptions, scheduleText, withToken } from "./cron.js"

interface CronAddFlags extends CronOptions {
  loop?: string
  until?: ScheduleRequest["until"]
  maxRuns?: string
  expires?: string
  envFile?: string
  backend: "local" | "modal"
}

const MAX_EXPIRY_MS = 100 * 365 * 86_400_000

export async function run(words: string[], options: CronAddFlags): Promise<number> {
  const { expr, file } = sortWords(words)
  const lifetime = lifetimeOf(options)
  if (options.backend !== "modal" && (options.tokenId || options.tokenSecret))
    throw new LoopError(
      "bad-flag",
      "--token-id and --token-secret are for Modal.",
      "Add --backend modal, or leave them out.",
    )
  const env = withToken(options)
  const given = expr === undefined ? undefined : parseExpression(SCHEDULES.get(expr.toLowerCase()) ?? expr)
  const located = locate(file, options)
  const spec = await specOf(located)
  const expression = given ?? parseExpression(spec.plan.schedule ?? noExpression())
  const backend = options.backend === "modal" ? "modal" : localName()
  const request = { ...lifetime, spec, file: located.file, expression, envFile: options.envFile }
  const { entry, warnings } = await addSchedule({ ...request, backend, cli: process.argv[1] ?? "" }, env)
  for (const warning of warnings) console.error(printable(`warning: ${warning}`))
  const schedule = describe(entry, env)
  console.log(options.json ? JSON.stringify({ ...schedule, warnings }, null, 2) : printable(scheduleText(schedule)))
  return 0
}

/** One word alone is the file if it names one, and else the expression. */
function sortWords(words: string[]): { expr?: string; file?: string } {
  if (words.length > 2) {
    const problem = "The expression must be one word, or the shell splits it and turns each * into file names."
    throw new LoopError("bad-expression", problem, 'Put it in quotes: `loop cron add "0 2 * * *" --until forever`.')
  }
  const [first, second] = words
  const isFile = (word: string): boolean =>
    isLoopFile(word) || isConfigFile(word) || (!SCHEDULES.has(word) && existsSync(word))
  return first !== undefined && isFile(first) ? { file: first, expr: second } : { expr: first, file: second }
}

function lifetimeOf({
  until,
  maxRuns,
  expires,
}: CronAddFlags): Pick<ScheduleRequest, "until" | "maxRuns" | "expiresMs"> {
  if (!until) {
    throw new LoopError(
      "bad-flag",
      "--until is required, since each tick can spend money.",
      "Give --until settled to end at the first settle, or --until forever to stay.",
    )
  }
  const expiresMs = expires === undefined ? undefined : (parseDuration(expires) ?? Infinity)
  if (expires !== undefined && (expiresMs ?? 0) > MAX_EXPIRY_MS) refuseFlag("--expires", expires, DURATION_FORMS)
  return { until, maxRuns: maxRuns === undefined ? undefined : readCount("--max-runs", maxRuns), expiresMs }
}

function noExpression(): never {
  throw new LoopError(
    "no-expression",
    "No expression was given, and the loop has no `schedule:` line with a time.",
    'Give one, as in `loop cron add "0 2 * * *" --until forever`.',
  )
}
