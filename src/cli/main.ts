import { getHeapStatistics, setFlagsFromString } from "node:v8"
import { execute } from "./execute.js"
import { tellOfSlowSteps } from "./view/slow.js"

const LARGE_HEAP_BYTES = 42 << 20
const FRUGAL =
  "--semi-space-growth-factor=1 --heap-growing-percent=30 --no-turbo-inlining --max-optimized-bytecode-size=600"
const ROOMY =
  "--semi-space-growth-factor=8 --heap-growing-percent=0 --turbo-inlining --max-optimized-bytecode-size=61440"

// Left alone, V8 lets 60 MB of garbage gather in a process that runs for long, though a run keeps less than 25 MB.
// Its compiler also keeps all the memory that its largest job took.
setFlagsFromString(FRUGAL)
// A run in a large tree keeps far more, and under those settings would spend a fifth of its time collecting.
const watch = setInterval(() => getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES && makeRoom(), 50).unref()
// The earliest sign of one is the thread that its snapshots start.
process.once("worker", makeRoom)
// What serves many loops would only fill its log with these lines.
if (!/^(ui|mcp|fleet worker|cron (tick|run))/.test(process.argv.slice(2, 4).join(" "))) tellOfSlowSteps()
void execute()

function makeRoom(): void {
  setFlagsFromString(ROOMY)
  clearInterval(watch)
}
