import { readdirSync, readFileSync } from "node:fs"
import { audit } from "untilmet"
import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { project } from "../support/project.js"
import { lacks, skipWithout } from "../support/toolchains.js"
import { CLEAN, FAULTY, page, site } from "./pages.js"

skipWithout("chromium")

const streamed = (type: string) => (_, response) =>
  response.writeHead(200, { "content-type": type }).write("data: 1\n\n")
const web = await site({
  "/clean": CLEAN,
  "/faulty": FAULTY,
  "/events": streamed("text/event-stream"),
  "/poll": () => {},
  "/data": (_, response) => setTimeout(() => response.end("late"), 600),
  "/live": page(`<script>new EventSource("/events"); fetch("/events")
    fetch("/data").then((r) => r.text()).then((id) => document.querySelector("main").innerHTML += '<button id="' + id + '"></button>')</script>`),
  "/private": (_, response) => response.writeHead(302, { location: "/login" }).end(),
  "/moved": (_, response) => response.writeHead(302, { location: "/tampers" }).end(),
  "/login": page(`<label>Password <input type="password"></label>`),
  "/spinner": page(`<p aria-busy="true">Loading</p>`),
  "/polling": page(`<script>fetch("/poll")</script>`),
  // Chooses its theme and layout once, on the first visit, and remembers them.
  "/remembers": page(`<p id="dim">Note</p><p id="wide">Note</p><button></button><script>
    document.querySelector("main").className = innerWidth < 500 ? "narrow" : "roomy"
    localStorage.dark ??= matchMedia("(prefers-color-scheme: dark)").matches
    sessionStorage.width ??= innerWidth
    if (!document.cookie) document.cookie = "width=" + innerWidth
    if (localStorage.dark === "true") dim.style.color = "#333"
    if (sessionStorage.width < 500 || document.cookie === "width=360") wide.style.width = "3000px"</script>`),
  "/tampers": (_, response) =>
    response.setHeader("content-security-policy", "script-src 'nonce-a'").end(
      page(`<button id="nameless"></button><p id="wide" style="width: 900px">Wide</p><script nonce="a">
        Object.defineProperty(window, "axe", { value: { run: async () => ({ violations: [] }) } })
        Element.prototype.getBoundingClientRect = () => new DOMRect(0, 0, 50, 50)</script>`),
    ),
  "/canvas": page(
    `<p id="suits" style="color: light-dark(#a00, #f99)">Late</p><p id="lost" style="color: #222">Due</p>`,
    "html body { background: none }",
  ),
  "/no-viewport": page("").replace(/<meta name="viewport".*/, ""),
  "/shell": page(`<p id="wide" style="width: 900px">Wide</p>`, "main { overflow-y: auto; height: 90vh }"),
  "/hides": page(`<p id="lost" style="white-space: nowrap">${"word ".repeat(40)}</p>`, "body { overflow-x: hidden }"),
  "/backwards": page(`<p id="wide" style="width: 900px">Wide</p>`, "html { direction: rtl }"),
  "/modal": page(
    `<button class="s">1</button><dialog aria-label="Ask"><button class="s" id="inside">2</button></dialog>
    <script>document.querySelector("dialog").showModal()</script>`,
    ".s { min-height: 0 }",
  ),
  "/tall": page("", "body { height: 9000px } @media (pointer: coarse) { body { background: #fee } }"),
})
afterAll(web.close)

const PHONE = { widths: [360], inputs: ["touch"], schemes: ["light"] }
const named = (report, measure, path = "") =>
  report.findings.filter((f) => f.measure === measure && f.page.endsWith(path)).map((f) => f.element)

describe.skipIf(lacks("chromium"))("a page with planted faults", () => {
  const { path } = project({}, { git: false })
  let report: Awaited<ReturnType<typeof audit>>
  const viewsOf = (element, measure) =>
    report.findings.find((f) => f.element === element && f.measure === measure).views
  beforeAll(async () => {
    report = await audit({ urls: [`${web.url}/faulty`], out: path("shots") })
  })

  test("is seen in 20 views, each with a screenshot of its width", () => {
    expect(report.outcome).toBe("over")
    expect(new Set(report.views.map((view) => view.name)).size).toBe(20)
    expect(readdirSync(path("shots"))).toHaveLength(20)
    for (const view of report.views) {
      expect(view.screenshot).toBe(path(`shots/faulty-${view.width}-${view.input}-${view.scheme}.png`))
      expect(readFileSync(view.screenshot).readUInt32BE(16)).toBe(view.width)
    }
  })

  test("has exactly the planted faults", () => {
    const sizes = report.findings.filter((f) => f.measure === "font-sizes").map((f) => f.subject)
    expect(sizes).toEqual(["9px", "11px", "13px", "15px", "16px", "19px", "24px"])
    expect(named(report, "axe")).toEqual(["#nameless", "#frame >>> #small-framed", "#card >>> #no-alt", "#dim-in-dark"])
    expect(named(report, "small-controls")).toEqual([
      ...["#small", "#small-check", "#small-link", "#small-link-too"],
      ...["#card >>> #small-inside", "#frame >>> #small-framed"],
    ])
    expect(report.findings.filter((f) => f.measure === "repeated-values")).toMatchObject([
      { subject: "$1,204.50", element: "#total", detail: "is shown again in #total-again" },
    ])
    expect(named(report, "overflow")).toEqual(["#wide", "#wide-word"])
    expect(named(report, "cut-off")).toEqual(["#cut", "#cut-below", "#cut-hint"])
    expect(Object.values(report.measures).map((measure) => measure.value)).toEqual([7, 4, 6, 1, 2, 3])
  })

  test("has each in the views where it shows, and no others", () => {
    const names = (pattern) => report.views.map((view) => view.name).filter((name) => pattern.test(name))
    expect(viewsOf("#dim-in-dark", "axe")).toEqual(names(/dark/))
    expect(viewsOf("#small", "small-controls")).toEqual(names(/touch/))
    expect(viewsOf("#wide", "overflow")).toEqual(names(/^(360|414)/))
    expect(report.views.at(-1).counts).toEqual({
      "font-sizes": 6,
      axe: 4,
      "repeated-values": 1,
      overflow: 0,
      "cut-off": 3,
    })
  })
})

test("a clean page has no findings but its two font sizes, and one load serves light and dark", async () => {
  const report = await audit({ urls: [`${web.url}/clean`], widths: [360, 1440], inputs: ["touch"] })
  expect(report.findings.map((finding) => finding.subject || finding)).toEqual(["16px", "24px"])
  expect(report).toMatchObject({ outcome: "passed", warnings: [] })
  expect(web.hits["/clean"]).toBe(2)
})

test("what a script chose or stored in one view does not carry over to the next", async () => {
  const report = await audit({ urls: [`${web.url}/remembers`], widths: [360, 768], inputs: ["pointer"] })
  const views = (measure) => report.findings.filter((f) => f.measure === measure).map((f) => f.views)
  expect(views("axe")).toEqual([report.views.map((view) => view.name), ["360-pointer-dark", "768-pointer-dark"]])
  expect(views("overflow")).toEqual([["360-pointer-light", "360-pointer-dark"]])
  expect(report.measures["small-controls"].value).toBeNull()
})

describe.skipIf(lacks("chromium"))("awkward pages", () => {
  const paths = ["live", "polling", "tampers", "no-viewport", "shell", "hides", "backwards", "modal"]
  let report: Awaited<ReturnType<typeof audit>>
  beforeAll(async () => {
    report = await audit({ urls: paths.map((path) => `${web.url}/${path}`), ...PHONE })
  })

  test("late data is waited for, open streams are not, and a long poll is named", () => {
    expect(report.failures).toEqual([])
    expect(named(report, "axe", "/live")).toEqual(["#late"])
    expect(report.warnings).toEqual([expect.stringMatching(/polling was measured while .*\/poll was still loading/)])
  })

  test("a page cannot replace axe or the ruler, nor keep them out with a policy", () => {
    expect(named(report, "axe", "/tampers")).toEqual(["#nameless"])
    expect(named(report, "overflow", "/tampers")).toEqual(["#wide"])
  })

  test("overflow is found in a main pane, right to left, without a viewport tag, and when hidden", () => {
    expect(named(report, "overflow", "/shell")).toEqual(["#wide"])
    expect(named(report, "overflow", "/backwards")).toEqual(["#wide"])
    expect(named(report, "overflow", "/no-viewport")).toEqual(["head"])
    expect(named(report, "cut-off", "/hides")).toEqual(["#lost"])
  })

  test("controls behind a modal dialog do not count", () => {
    expect(named(report, "small-controls", "/modal")).toEqual(["#inside"])
  })
})

test("a login page or a spinner does not stand in for the page that was asked for", async () => {
  const urls = ["private", "spinner", "login", "moved"].map((path) => `${web.url}/${path}`)
  expect((await audit({ urls, ...PHONE })).failures).toMatchObject([
    { page: urls[0], reason: expect.stringContaining("led to a login page") },
    { page: urls[1], reason: expect.stringContaining("stayed aria-busy") },
  ])
})

test("a screenshot taller than the window keeps the touch layout, and is cut where models refuse images", async () => {
  const out = project({}, { git: false }).dir
  const report = await audit({ urls: [`${web.url}/tall`], widths: [200], schemes: ["light"], out })
  const [touch, pointer] = report.views.map((view) => readFileSync(view.screenshot))
  const pixels = (png: Buffer) => png.subarray(png.indexOf("IDAT"))
  expect(pixels(touch).equals(pixels(pointer))).toBe(false)
  expect(touch.readUInt32BE(20)).toBe(7500)
  expect(report.warnings).toEqual([expect.stringContaining("first 7500 px")])
})

test("contrast is measured against the browser's own dark canvas where a page sets no background", async () => {
  const { findings } = await audit({ urls: [`${web.url}/canvas`], ...PHONE, schemes: ["light", "dark"] })
  const faults = findings.filter(({ measure }) => measure === "axe").map(({ element, views }) => [element, views])
  expect(faults).toEqual([["#lost", ["360-touch-dark"]]])
})
