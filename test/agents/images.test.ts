import { createRequire } from "node:module"
import { expect, test } from "vitest"
import { promptParts } from "../../src/agents/images.js"
import { project } from "../support/project.js"

// Playwright's own PNG library writes the images and reads the strips.
const { PNG } = createRequire(import.meta.url)("playwright-core/lib/utilsBundle")

const [width, height] = [5, 4000]
const data = Buffer.from(Array.from({ length: width * height * 4 }, (_, at) => (at * at * 31 + (at >> 3)) % 251))

async function shown(png: Buffer, times = 1) {
  const path = project({ "page.png": png }, { git: false }).path("page.png")
  const parts = await promptParts({ prompt: "", images: Array(times).fill(path), emit() {} })
  return parts.filter(({ type }) => type === "image").map((part) => Buffer.from(part.data, "base64"))
}

test.each([0, 1, 2, 3, 4])("a tall PNG with filter %i is shown in strips that hold every pixel", async (filterType) => {
  const strips = (await shown(PNG.sync.write({ width, height, data }, { filterType }))).map((png) => PNG.sync.read(png))
  expect(strips.map((strip) => strip.height)).toEqual([1333, 1334, 1333])
  expect(Buffer.concat(strips.map((strip) => strip.data)).equals(data)).toBe(true)
})

test("many tall images share 20 strips, and one that cannot be read goes whole", async () => {
  const png = PNG.sync.write({ width, height, data })
  expect(await shown(png, 12)).toHaveLength(20)
  expect(await shown(png.subarray(0, 200))).toEqual([png.subarray(0, 200)])
})
