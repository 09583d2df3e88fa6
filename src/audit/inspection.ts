import type { CDPSession } from "playwright-core"
import { readOwnFile } from "../state/own-files.js"
import type { PageInspection } from "./page/inspect.js"
import type { AuditView } from "./report.js"
import { MAX_WAIT_MS, type PageLoading } from "./settle.js"

/** Runs an expression in one frame, and gives its awaited value. */
type EvaluateInFrame = <T>(expression: string) => Promise<T>

interface FrameTree {
  frame: { id: string }
  childFrames?: FrameTree[]
}

/** Lets the page settle, then measures it. Throws if it is blank, still loading, or an error or login page. */
export async function inspectPage(cdp: CDPSession, loading: PageLoading, view: AuditView): Promise<PageInspection> {
  loading.awaited = "the page is too busy or too large to measure"
  const frames = async () => (await cdp.send("Page.getFrameTree")).frameTree
  const world = await openWorld(cdp, (await frames()).frame.id)
  await world(readOwnFile("audit/inspect.js"))
  await settle(world, loading)
  await loading.refuseLogin()

  const [axe, gather] = [readOwnFile("audit/axe-core/axe.min.js"), readOwnFile("audit/axe-core/gather-internals.js")]
  for (const id of descendants(await frames())) {
    // A frame may go away at any moment, and then there is nothing in it to check.
    await openWorld(cdp, id)
      .then((frame) => frame(axe))
      .catch(() => {})
  }
  if (await world<boolean>("!window.axe?.run")) await world(axe)
  // Custom elements keep their ElementInternals in properties that only the page's own world can see.
  const internals = await evaluate<unknown>(cdp, gather)
  const inspection = await world<PageInspection>(
    `inspector.inspect(${JSON.stringify(view)}, ${JSON.stringify(internals)})`,
  )
  loading.requirePage()
  return inspection
}

/** Waits for a quiet moment with something to see. A page that never has one is measured as it is, with a warning. */
async function settle(world: EvaluateInFrame, loading: PageLoading): Promise<void> {
  const start = Date.now()
  for (;;) {
    await loading.drain(start + MAX_WAIT_MS)
    const traffic = loading.traffic
    await world("inspector.settle()")
    loading.requirePage()
    const state = await world<string>("inspector.state()")
    if (state === "ready" && !loading.busy && loading.traffic === traffic) return
    const measurable = state === "ready" || (state === "loading" && loading.confirmed)
    const maxWait = loading.neverQuiet && measurable ? MAX_WAIT_MS / 5 : MAX_WAIT_MS
    if (Date.now() < start + maxWait) continue
    if (measurable) return loading.stopWaiting(state === "loading")
    if (state === "loading")
      throw new Error("A part of the page stayed aria-busy. Name what shows once it has loaded, with --wait-for.")
    if (loading.busy) continue
    const why = loading.warnings()[0]
    throw new Error(`The page is blank: it shows no text, picture or control.${why ? ` It ${why}` : ""}`)
  }
}

/**
 * Measuring happens in an isolated world, as an extension's does: the page's content security policy does not apply,
 * and its scripts, which the worker wrote, cannot replace axe or the functions that we measure with.
 */
async function openWorld(cdp: CDPSession, frameId: string): Promise<EvaluateInFrame> {
  const { executionContextId } = await cdp.send("Page.createIsolatedWorld", { frameId, worldName: "untilmet" })
  return (expression) => evaluate(cdp, expression, executionContextId)
}

async function evaluate<T>(cdp: CDPSession, expression: string, contextId?: number): Promise<T> {
  const call = { expression, contextId, awaitPromise: true, returnByValue: true }
  const { result, exceptionDetails } = await cdp.send("Runtime.evaluate", call)
  if (exceptionDetails) throw new Error(`Measuring failed: ${exceptionDetails.exception?.description}`)
  return result.value
}

function descendants({ childFrames = [] }: FrameTree): string[] {
  return childFrames.flatMap((child) => [child.frame.id, ...descendants(child)])
}
