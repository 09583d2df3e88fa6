import { afterAll, expect, onTestFinished } from "vitest"
import { has } from "../support/toolchains.js"
import { dashboard, openBrowser } from "./dashboard.js"

/** One dashboard and one browser for all the tests of a file. */
export async function browse() {
  const [ui, browser] = await Promise.all([dashboard(), has("chromium") ? openBrowser() : undefined])
  afterAll(() => Promise.all([ui.close(), browser?.close()]))

  /** Opens a page that must raise no error, break no policy and ask no other host for anything. */
  async function visit(url: string, options = {}) {
    const page = await browser.newPage(options)
    page.setDefaultTimeout(90_000)
    const faults = []
    page.on("pageerror", ({ message }) => faults.push(message))
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()))
    page.on(
      "request",
      (request) =>
        /^http/.test(request.url()) && !request.url().startsWith(ui.url.origin) && faults.push(request.url()),
    )
    onTestFinished(async () => {
      await page.close()
      expect(faults).toEqual([])
    })
    await page.goto(url.startsWith("/") ? ui.address(url) : url)
    const shows = (text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor()
    const press = (name: string) => page.getByRole("button", { name, exact: true }).click()
    return { page, shows, press }
  }
  return { ui, visit }
}
