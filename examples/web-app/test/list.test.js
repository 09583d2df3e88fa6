import assert from "node:assert/strict"
import { after, test } from "node:test"
import { chromium } from "playwright-core"

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" })
after(() => browser.close())

const page = await browser.newPage()
const items = () => page.locator("li span").allTextContents()

async function press(name) {
  const button = page.getByRole("button", { name, exact: true })
  assert.equal(await button.count(), 1, `There is no button "${name}".`)
  await Promise.all([page.waitForEvent("load"), button.click()])
}

test("the list starts empty, and keeps what is added", async () => {
  await page.goto(process.env.APP_URL)
  assert.deepEqual(await items(), [])
  for (const item of ["milk", "bread & jam"]) {
    await page.getByLabel("Item").fill(item)
    await press("Add")
  }
  assert.deepEqual(await items(), ["milk", "bread & jam"])
})

test("an item that is removed stays removed", async () => {
  await press("Remove bread & jam")
  await page.goto(process.env.APP_URL)
  assert.deepEqual(await items(), ["milk"])
})
