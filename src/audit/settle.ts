import { setTimeout as sleep } from "node:timers/promises"
import type { Page, Request, Response } from "playwright-core"
import { messageOf } from "../errors.js"
import { firstLine } from "../plan/wording.js"
import { refusal } from "./settings.js"

/** How long a page may keep fetching, or stay blank, before it is taken as it is. */
export const MAX_WAIT_MS = 5000
const ENDLESS_TYPES = ["eventsource", "websocket", "media", "ping"]
const ENDLESS_BODY = /event-stream|ndjson|x-mixed-replace/i

/** Follows what a tab loads, to tell when it has settled and whether what it shows is the page at all. */
export class PageLoading {
  /** What is being waited for, worded for a time-out. */
  awaited = "the browser did not answer"
  /** Whether the server asked to be told the colour scheme. */
  hintsScheme = false
  /** Counts the starts and ends of requests, so that one that came and went between two looks is noticed. */
  traffic = 0
  /** This page kept fetching for all of MAX_WAIT_MS, as one that polls does. Its other views wait less. */
  neverQuiet = false
  /** Whether the user has said, with `--wait-for`, how the real page is told from one that stands in for it. */
  confirmed = false
  private readonly pending = new Set<Request>()
  /** Requests that outlasted MAX_WAIT_MS, such as long polls. Without this, every view would wait for them again. */
  private readonly endless = new Set<string>()
  private problems = new Set<string>()
  private document: Response | undefined
  private asked: URL | undefined

  constructor(private readonly page: Page) {
    const finish = (request: Request) => {
      if (this.pending.delete(request)) this.traffic++
    }
    page.on("request", (request) => {
      if (ENDLESS_TYPES.includes(request.resourceType()) || this.endless.has(pathOf(request.url()))) return
      this.pending.add(request)
      this.traffic++
    })
    page.on("response", (response) => {
      const [request, headers] = [response.request(), response.headers()]
      if (ENDLESS_BODY.test(headers["content-type"] ?? "")) finish(request)
      if (/color-scheme/i.test(headers["accept-ch"] ?? "")) this.hintsScheme = true
      if (request.isNavigationRequest() && request.frame() === page.mainFrame()) this.document = response
      else if (response.status() >= 400 && !response.url().endsWith("/favicon.ico")) {
        this.problems.add(`got HTTP ${response.status()} for ${pathOf(response.url())}.`)
      }
    })
    page.on("requestfinished", finish)
    page.on("requestfailed", finish)
    page.on("pageerror", (error) => this.problems.add(`threw an error: ${error.message.slice(0, 200)}`))
  }

  get busy(): boolean {
    return this.pending.size > 0
  }

  async load(url: URL, waitFor: string | undefined): Promise<void> {
    if (this.asked?.href !== url.href) {
      this.endless.clear()
      this.neverQuiet = false
    }
    this.pending.clear()
    this.problems = new Set()
    this.asked = url
    this.confirmed = Boolean(waitFor)
    this.awaited = "the page did not finish loading"
    await this.page.goto(url.href, { waitUntil: "domcontentloaded" })
    this.requirePage()
    if (!waitFor) return
    this.awaited = `nothing visible matched "${waitFor}"`
    try {
      await this.page.locator(`css=${waitFor}`).locator("visible=true").first().waitFor()
    } catch (error) {
      if (!/selector/i.test(firstLine(messageOf(error)))) throw error
      throw refusal(`"${waitFor}" is not a CSS selector.`, "Correct --wait-for.")
    }
  }

  /** Waits for the requests under way, until `deadline`. Streams that stay open are not among them. */
  async drain(deadline: number): Promise<void> {
    while (this.busy && Date.now() < deadline) await sleep(10)
  }

  stopWaiting(markedBusy: boolean): void {
    this.neverQuiet = true
    if (markedBusy) this.problems.add("was measured while a part of it was aria-busy; see --wait-for.")
    for (const request of this.pending) {
      this.endless.add(pathOf(request.url()))
      this.problems.add(`was measured while ${pathOf(request.url())} was still loading; see --wait-for.`)
    }
    this.pending.clear()
  }

  /** Throws if the tab shows an error, or something that is not a page. A script may have led it there. */
  requirePage(): void {
    if (this.page.url().startsWith("chrome-error:")) throw new Error("The page led to an address that did not load.")
    const status = this.document?.status() ?? 200
    if (status >= 400) throw new Error(`The server answered HTTP ${status}.`)
    const type = this.document?.headers()["content-type"]
    if (type && !/html/i.test(type)) throw new Error(`The answer is ${type}, not a web page.`)
  }

  /** A login page would pass for the page behind it, which nobody has measured. */
  async refuseLogin(): Promise<void> {
    const shown = pathOf(this.page.url())
    if (this.confirmed || !this.asked || shown === pathOf(this.asked.href)) return
    const field = "input:is([type=password], [autocomplete~=username], [autocomplete~=one-time-code])"
    if ((await this.page.locator(`css=${field}`).locator("visible=true").count()) === 0) return
    throw new Error(`It led to a login page, ${shown}. Give an address that needs no login, or that page's own.`)
  }

  warnings(): string[] {
    const shown = pathOf(this.page.url())
    const moved = this.asked && shown !== pathOf(this.asked.href) ? [`led to ${shown}, which was measured.`] : []
    return [...moved, ...[...this.problems].slice(0, 5)]
  }
}

function pathOf(href: string): string {
  return href
    .replace(/\/?([?#].*)?$/s, "")
    .replace(/\/\/[^/@]+@/, "//")
    .slice(0, 200)
}
