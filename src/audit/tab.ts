import type { Browser, CDPSession, Page } from "playwright-core"
import { messageOf } from "../errors.js"
import { formatDuration } from "../plan/duration.js"
import { after } from "../process/run.js"
import { inspectPage } from "./inspection.js"
import type { AuditView, ViewFinding } from "./report.js"
import type { AuditSettings } from "./settings.js"
import { PageLoading } from "./settle.js"

/** Models refuse images with a side over 8,000 pixels. */
const TALLEST_SCREENSHOT = 7500

export interface ViewCapture {
  findings: ViewFinding[]
  png?: Buffer
  warnings: string[]
}

interface OpenPage {
  page: Page
  cdp: CDPSession
  loading: PageLoading
  /** What the tab shows, if another colour scheme can be had from it without loading it again. */
  reusable?: { href: string; width: number }
}

/**
 * One tab that shows view after view, each as on a first visit. Keeping it is several times quicker than a new tab for
 * each, because the renderer keeps axe compiled.
 */
export class Tab {
  private session: OpenPage | undefined

  constructor(
    private readonly browser: Browser,
    private readonly input: AuditView["input"],
    private readonly settings: AuditSettings,
    private readonly signal: AbortSignal,
  ) {}

  /** Rejects, with a sentence for the user, when the view cannot be measured. */
  async capture(url: URL, view: AuditView): Promise<ViewCapture> {
    this.signal.throwIfAborted()
    const session = this.session ?? (await this.open())
    this.session = session
    const attempt = () => captureOnce(session, url, view, this.settings)
    // Development servers reload a page once they have built its dependencies.
    const retried = attempt().catch((error) => {
      if (!/context|navigat/i.test(messageOf(error))) throw error
      return attempt()
    })
    try {
      return await this.inTime(retried, session.loading)
    } catch (error) {
      this.session = undefined
      await session.page.context().close()
      throw error
    }
  }

  private async open(): Promise<OpenPage> {
    const context = await this.browser.newContext({ hasTouch: this.input === "touch", acceptDownloads: false })
    context.setDefaultTimeout(0)
    await context.addInitScript(watchSchemeReads)
    const page = await context.newPage()
    return { page, cdp: await context.newCDPSession(page), loading: new PageLoading(page) }
  }

  private inTime(work: Promise<ViewCapture>, loading: PageLoading): Promise<ViewCapture> {
    const { signal, settings } = this
    return new Promise((resolve, reject) => {
      const late = () => reject(new Error(`Gave up after ${formatDuration(settings.timeoutMs)}: ${loading.awaited}.`))
      const cancelTimer = after(settings.timeoutMs, late)
      const abort = () => reject(signal.reason)
      signal.addEventListener("abort", abort)
      if (signal.aborted) abort()
      work.then(resolve, reject).finally(() => {
        cancelTimer()
        signal.removeEventListener("abort", abort)
      })
    })
  }
}

async function captureOnce(
  session: OpenPage,
  url: URL,
  view: AuditView,
  settings: AuditSettings,
): Promise<ViewCapture> {
  const { page, cdp, loading, reusable } = session
  session.reusable = undefined
  if (reusable?.href === url.href && reusable.width === view.width) {
    await page.emulateMedia({ colorScheme: view.scheme })
  } else {
    await clearStorage(session, url)
    await page.setViewportSize({ width: view.width, height: view.width < 600 ? 800 : 900 })
    await page.emulateMedia({ colorScheme: view.scheme })
    await loading.load(url, settings.waitFor)
  }
  const { findings, height } = await inspectPage(cdp, loading, view)
  const warnings = loading.warnings()
  let png: Buffer | undefined
  if (settings.out) {
    const clip = { x: 0, y: 0, width: view.width, height: Math.min(height, TALLEST_SCREENSHOT) }
    png = await page.screenshot({ fullPage: true, clip, caret: "initial" })
    if (height > clip.height) warnings.push(`is measured whole, but screenshots show its first ${clip.height} px.`)
  }
  const readsScheme = await page.evaluate(() => Symbol.for("untilmet.readsScheme") in window)
  if (!readsScheme && !loading.hintsScheme && page.frames().length === 1) {
    session.reusable = { href: url.href, width: view.width }
  }
  return { findings, png, warnings }
}

/** Apps store the theme or layout that they chose on a first visit, which would carry over to the next view. */
async function clearStorage({ page, cdp }: OpenPage, next: URL): Promise<void> {
  if (page.url() === "about:blank") return
  const origins = new Set([next.href, ...page.frames().map((frame) => frame.url())].map(originOf))
  await page.evaluate("try { sessionStorage.clear() } catch {}")
  await page.goto("about:blank")
  await page.context().clearCookies()
  for (const origin of origins) await cdp.send("Storage.clearDataForOrigin", { origin, storageTypes: "all" })
}

function originOf(href: string): string {
  return href.startsWith("http") ? new URL(href).origin : "file://"
}

/**
 * Runs in the page before its own scripts. If none of them asks for the colour scheme or for a computed style, only CSS
 * depends on the scheme, and switching it gives the same page as loading it again.
 */
function watchSchemeReads(): void {
  const watch = (owner: object, name: string, asks: (first: unknown) => boolean) => {
    const apply = (target: () => unknown, self: unknown, args: unknown[]) => {
      if (asks(args[0])) Reflect.set(window, Symbol.for("untilmet.readsScheme"), true)
      return Reflect.apply(target, self, args)
    }
    Reflect.set(owner, name, new Proxy(Reflect.get(owner, name), { apply }))
  }
  watch(window, "matchMedia", (query) => /color-scheme/i.test(String(query)))
  watch(window, "getComputedStyle", () => true)
  watch(Element.prototype, "computedStyleMap", () => true)
}
