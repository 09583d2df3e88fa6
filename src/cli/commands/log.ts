import { LoopError, refuseFlag } from "../../api/basics.js"
import { type Located, locate } from "../../api/find.js"
import { readLog, readLogByPart } from "../../api/log.js"
import { expectReport } from "../../api/reports.js"
import { summaryOfRun } from "../../api/status.js"
import { during } from "../../api/steps.js"
import { printable } from "../../api/text.js"
import { typed } from "../../api/words.js"
import { readTickLog } from "../../schedule/log.js"
import type { OneLoopOptions } from "../options.js"
import { headline } from "../view/lines.js"
import { earlierLines, logLines } from "../view/log.js"
import { indented, oneLine, paint, printJson, printLines } from "../view/text.js"

interface LogFlags extends OneLoopOptions {
  round?: string
  diff?: boolean
  history?: string
  html?: boolean
}

export async function run(file: string | undefined, options: LogFlags): Promise<number> {
  verify(options)
  const located = locate(file, options)
  return during("reading the history", () => print(located, options))
}

async function print(located: Located, options: LogFlags): Promise<number> {
  if (options.html) {
    summaryOfRun(located)
    const html = await (await import("../../web/export.js")).logHtml(located.dir)
    await expectReport(located, html, process.env)
    process.stdout.write(html)
    return 0
  }
  const [round, history] = [options.round, options.history].map((typed) => (typed ? Number(typed) : undefined))
  const scope = { diff: options.diff, round, history }
  const ticks = readTickLog(located.dir)
  if (options.json) {
    printJson({ ...(await readLog(located, scope, process.env)), ticks })
    return 0
  }
  const { summary, parts, earlier } = await readLogByPart(located, scope, process.env)
  const isEmpty = parts.every(({ attempts }) => attempts.length === 0)
  if (history) {
    printLines([
      paint.bold(`History ${history}: ${oneLine(earlier[history - 1]?.goal ?? "", 400)}`),
      ...parts.flatMap(logLines),
    ])
    return 0
  }
  printLines([
    paint.bold(oneLine(headline(summary.title ?? summary.name, summary.parts ? undefined : summary.goal), 400)),
    ...(isEmpty ? [printable(`No round has begun. Start with ${typed("run", located)}.`)] : []),
    ...parts.flatMap(logLines),
    ...(round === undefined ? earlierLines(earlier, typed("log", located, "--history N")) : []),
    ...(ticks
      ? [
          "",
          `${paint.bold("Scheduled ticks")} ${paint.dim(oneLine(ticks.path, 1000))}`,
          ...indented(ticks.lines.join("\n")),
        ]
      : []),
  ])
  return 0
}

function verify({ round, diff, history, html, json }: LogFlags): void {
  if (round !== undefined && !/^\d+$/.test(round))
    refuseFlag("--round", round, "Give a round's number; 0 is the baseline.")
  if (history !== undefined && !/^[1-9]\d*$/.test(history))
    refuseFlag("--history", history, "Give the number of an earlier history, from 1.")
  const [other] = Object.entries({ json, diff, round, history }).find(([, value]) => value) ?? []
  if (html && other) throw new LoopError("bad-flag", `--html cannot go with --${other}.`, "Give only one of them.")
}
