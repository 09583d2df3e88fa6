import { LoopError, messageOf } from "../errors.js"
import { firstLine } from "../plan/wording.js"
import { type Address, withoutSecrets } from "./address.js"
import { findBrowser, type LaunchBrowser } from "./browser.js"
import { type AuditOptions, type AuditReport, type AuditView, viewName } from "./report.js"
import { clearScreenshots, saveScreenshot } from "./screenshots.js"
import { whileServing } from "./serve.js"
import { type AuditSettings, resolveSettings } from "./settings.js"
import { Tab } from "./tab.js"
import { type Observations, tally } from "./tally.js"

export async function runAudit(options: AuditOptions): Promise<AuditReport> {
  const settings = resolveSettings(options)
  const launch = findBrowser(settings)
  if (settings.out) await clearScreenshots(settings.out)
  const work = (signal: AbortSignal) => observe(settings, launch, signal)
  const signal = options.signal ?? new AbortController().signal
  return tally(await (settings.serve ? whileServing(settings.serve, settings, signal, work) : work(signal)), settings)
}

/** Touch and pointer run side by side, each in a browser of its own. */
async function observe(settings: AuditSettings, launch: LaunchBrowser, signal: AbortSignal): Promise<Observations> {
  const seen: Observations = { views: [], failures: [], warnings: new Set() }
  signal.throwIfAborted()
  const ends = await Promise.allSettled(
    settings.inputs.map(async (input) => {
      const browser = await launch(input, (text) => seen.warnings.add(text))
      const tab = new Tab(browser, input, settings, signal)
      try {
        for (const page of settings.pages) await observePage(tab, page, input, settings, seen)
      } finally {
        await browser.close()
      }
    }),
  )
  signal.throwIfAborted()
  for (const end of ends) if (end.status === "rejected") throw end.reason
  return seen
}

/** A page is given up at its first failure, so that one that hangs costs one time-out and not twenty. */
async function observePage(
  tab: Tab,
  page: Address,
  input: AuditView["input"],
  settings: AuditSettings,
  seen: Observations,
) {
  for (const view of settings.widths.flatMap((width) => settings.schemes.map((scheme) => ({ width, input, scheme })))) {
    if (seen.failures.some((failure) => failure.page === page.shown)) return
    try {
      const { findings, png, warnings } = await tab.capture(page.url, view)
      const screenshot = png && settings.out && (await saveScreenshot(settings.out, page, view, png))
      seen.views.push({ page: page.shown, view, findings, screenshot })
      for (const warning of warnings) seen.warnings.add(`${page.shown} ${withoutSecrets(warning)}`)
    } catch (error) {
      if (error instanceof LoopError) throw error
      if (seen.failures.some((failure) => failure.page === page.shown)) return
      // Playwright starts a message with the name of its method, and follows it with a log.
      const reason = firstLine(messageOf(error)).replace(/^\w+\.\w+: /, "")
      seen.failures.push({ page: page.shown, view: viewName(view), reason: withoutSecrets(reason).slice(0, 500) })
    }
  }
}
