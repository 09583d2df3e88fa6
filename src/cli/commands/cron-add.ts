import { existsSync } from "node:fs"
import { locate } from "../../api/find.js"
import { specOf } from "../../api/spec.js"
import { LoopError } from "../../errors.js"
import { DURATION_FORMS, parseDuration } from "../../plan/duration.js"
import { isConfigFile, isLoopFile } from "../../plan/file-names.js"
import { SCHEDULES } from "../../plan/settings/run.js"
import { printable } from "../../process/output.js"
import { addSchedule, type Request } from "../../schedule/add.js"
import { parseExpression } from "../../schedule/expression.js"
import { describe } from "../../schedule/list.js"
import { localName } from "../../schedule/local.js"
import { type CronOptions, scheduleText, withToken } from "./cron.js"

interface Options extends CronOptions {
  loop?: string
  until?: Request["until"]
  maxRuns?: string
  expires?: string
  envFile?: string
  backend: "local" | "modal"
}

const MAX_EXPIRY_MS = 100 * 365 * 86_400_000

export async function run(words: string[], options: Options): Promise<number> {
  const { expr, file } = sortWords(words)
  const lifetime = lifetimeOf(options)
  if (options.backend !== "modal" && (options.tokenId || options.tokenSecret))
    throw badOption("--token-id and --token-secret are for Modal.", "Add --backend modal, or leave them out.")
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

function lifetimeOf({ until, maxRuns, expires }: Options): Pick<Request, "until" | "maxRuns" | "expiresMs"> {
  if (!until) {
    throw badOption(
      "--until is required, since each tick can spend money.",
      "Give --until settled to end at the first settle, or --until forever to stay.",
    )
  }
  if (maxRuns !== undefined && !/^0*[1-9]\d{0,8}$/.test(maxRuns))
    throw badOption(`--max-runs cannot be "${maxRuns}".`, "Give a whole number from 1.")
  const expiresMs = expires === undefined ? undefined : (parseDuration(expires) ?? Infinity)
  if (expiresMs && expiresMs > MAX_EXPIRY_MS) throw badOption(`--expires cannot be "${expires}".`, DURATION_FORMS)
  return { until, maxRuns: maxRuns === undefined ? undefined : Number(maxRuns), expiresMs }
}

function noExpression(): never {
  throw new LoopError(
    "no-expression",
    "No expression was given, and the loop has no `schedule:` line with a time.",
    'Give one, as in `loop cron add "0 2 * * *" --until forever`.',
  )
}

function badOption(problem: string, next: string): LoopError {
  return new LoopError("bad-flag", problem, next)
}
