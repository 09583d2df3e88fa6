import { getHeapStatistics, setFlagsFromString } from "node:v8"
import { execute } from "./execute.js"
import { tellOfSlowSteps } from "./view/slow.js"

const LARGE_HEAP_BYTES = 42 << 20

// Left alone, V8 lets 60 MB of garbage gather in a process that runs for long, though a run keeps less than 25 MB.
setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=30")
// A run in a large tree keeps far more, and under those settings would spend a fifth of its time collecting.
const watch = setInterval(() => {
  if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return
  setFlagsFromString("--semi-space-growth-factor=2 --heap-growing-percent=0")
  clearInterval(watch)
}, 50).unref()
// What serves many loops would only fill its log with these lines.
if (!/^(ui|mcp|fleet worker|cron (tick|run))/.test(process.argv.slice(2, 4).join(" "))) tellOfSlowSteps()
await execute()
