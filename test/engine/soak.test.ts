import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { lacks } from "../support/toolchains.js"

const slice = async (only, scale) =>
  (await promisify(execFile)(process.execPath, ["bench/soak/run.mjs", "--only", only, "--scale", scale])).stdout

test.skipIf(lacks("sandbox")).each([
  ["kills", "0.025", "25 kills"],
  ["races", "0.05", "10 races"],
  ["disk", "0.08", "8 full disks"],
  ["clock", "0.05", "1 loops under a jumping clock"],
  ["destructive", "0.04", "12 runs of a destructive worker"],
  ["simulated", "0.06", "12 simulated nights"],
])("a slice of the soak: %s", async (only, scale, done) => {
  expect(await slice(only, scale)).toContain(`No fault in ${done}`)
})
