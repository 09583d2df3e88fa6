import { plural, spendText } from "../../api/words.js"
import { MAX_ERRORS_IN_A_ROW } from "../../fleet/dispatcher.js"
import { countsText, howToAnswer, stateWords } from "../../fleet/job.js"
import type { ItemReport, JobReport } from "../../fleet/report.js"
import { columns, indented, oneLine, table } from "./text.js"

const MAX_ROWS = 40
/** What needs a person comes first. */
const ORDER = ["waiting", "error", "impossible", "rounds", "stalled", "budget", "cancel", "running", "met", "queued"]

export function jobLines(job: JobReport): string[] {
  const { id, ending, limits, items } = job
  const spent = spendText(job.usd, job.usdUnknown, limits.usd) + (job.usdEstimated ? " (an estimate)" : "")
  const shown = items.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state)).slice(0, MAX_ROWS)
  const rows = table(
    shown.map((item) => [
      item.key,
      stateWords(item.state),
      plural(item.rounds, "round"),
      spendText(item.usd, item.usdUnknown),
    ]),
    2,
  ).map((row, n) =>
    `  ${row}  ${oneLine(remarkOn(shown[n] as ItemReport), Math.max(20, columns() - row.length - 4))}`.trimEnd(),
  )
  return [
    `${id}: ${ending ? `ended, ${ending === "terminated" ? ending : stateWords(ending)}` : job.cancelling ? "stopping" : "open"} (${oneLine(job.title, 60)})`,
    `${plural(items.length, "item")}: ${countsText(job.counts)}`,
    `Spent: ${spent}${limits.usd === null ? ", with no limit" : ""}; ${limits.atOnce} at a time`,
    "",
    ...rows,
    ...(items.length > shown.length ? [`  and ${items.length - shown.length} more, which --json lists`] : []),
    "",
    ...nextSteps(job),
  ]
}

export function itemLines(job: JobReport, item: ItemReport): string[] {
  const { key, state, branch, question } = item
  return [
    `${key}: ${stateWords(state)}, after ${plural(item.rounds, "round")} and ${spendText(item.usd, item.usdUnknown)} (${oneLine(item.title, 60)})`,
    ...indented(question?.text ?? remarkOn(item)).filter((line, n) => line || n > 0),
    ...(branch ? [`Its work is on the branch ${branch}, with the receipt as the commit's message.`] : []),
    ...(question ? [howToAnswer(`${job.id} ${key}`)] : []),
  ]
}

function remarkOn({ worker, trouble, reason }: ItemReport): string {
  return [worker && `on ${worker}`, trouble && `after: ${trouble}`, reason].filter(Boolean).join(", ")
}

function nextSteps(job: JobReport): string[] {
  const { id, ending, counts, workers, queue, halted, remote, items } = job
  const resumable = ending && counts.queued + counts.waiting + counts.error + counts.cancel > 0
  return [
    items.some(({ branch }) => branch) && `The work is in ${oneLine(remote, 400)}, on the branches fleet/${id}/*.`,
    !ending &&
      workers === 0 &&
      `No worker is serving the queue "${oneLine(queue)}". Start one with \`loop fleet worker\`.`,
    !ending && counts.waiting > 0 && howToAnswer(`${id} ITEM`),
    job.usdUnknown && "An agent reported no spend, so the budget cannot hold it. Each item's rounds still do.",
    halted && `${MAX_ERRORS_IN_A_ROW} items in a row ended in an error, so no more were started.`,
    resumable && `Go on with \`loop fleet resume ${id}${ending === "budget" ? " --usd N" : ""}\`.`,
  ].filter((line) => typeof line === "string")
}
