import { setFlagsFromString } from "node:v8"
import { LoopError } from "../../api/basics.js"
import { startDashboard } from "../../web/server/server.js"

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: "open", win32: "explorer.exe" }

export async function run(flags: { port?: string; open: boolean }): Promise<number> {
  const dashboard = await startDashboard(portOf(flags.port ?? "0"), process.env)
  const interrupted = new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve))
  // Reading many loops makes short-lived garbage, for which V8 would grow its young generation and keep it all day.
  // Its optimising compiler would keep several megabytes too, for work that is mostly reading files.
  setFlagsFromString("--semi-space-growth-factor=1 --no-opt")
  console.log(dashboard.url)
  console.error("Whoever has this address can answer your loops. Ctrl-C ends the dashboard; loops go on.")
  if (flags.open) await openBrowser(dashboard.launchUrl)
  await interrupted
  await dashboard.close()
  return 0
}

function portOf(typed: string): number {
  if (/^\d+$/.test(typed.trim()) && Number(typed) <= 65_535) return Number(typed)
  throw new LoopError("ui-port", `"${typed}" is not a port.`, "Give --port a whole number up to 65535.")
}

async function openBrowser(url: string): Promise<void> {
  const { spawn } = await import("node:child_process")
  const program = process.env.BROWSER || (OPENERS[process.platform] ?? "xdg-open")
  if (program === "none") return
  const failed = (): void => console.error(`${program} could not open a browser. Open the address yourself.`)
  spawn(program, [url], { stdio: "ignore", detached: true })
    .on("error", failed)
    // explorer.exe exits 1 when it succeeds.
    .on("exit", (code) => code && process.platform !== "win32" && failed())
    .unref()
}
