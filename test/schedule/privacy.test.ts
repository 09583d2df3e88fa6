import { expect, test } from "vitest"
import { privacyWarnings } from "../../src/schedule/backends/launchd.js"

test("a launchd schedule is warned of each folder that macOS keeps from it", () => {
  const warnings = (root, envFile?) =>
    privacyWarnings({ root, envFile, cli: "/opt/loop", node: "/opt/node" }, { HOME: "/Users/me" })
  expect(warnings("/Users/me/Documents-old/app")).toEqual([])
  expect(warnings("/Users/me/Documents/app", "/Users/me/Desktop/keys.env").join()).toMatch(
    /Desktop.*Documents.*\/opt\/node Full Disk/,
  )
})
