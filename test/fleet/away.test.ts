import * as sdk from "@temporalio/client"
import { expect, test, vi } from "vitest"
import { Fleet } from "../../src/fleet/client.js"
import { isCloud, serverOf } from "../../src/fleet/server.js"

// The SDK's own retries make a real outage last longer than a test may, so its errors are handed in.
test("a wait outlasts a server that is away, and not one that refuses", async () => {
  const failure = (code) =>
    new sdk.ServiceError("Failed", { cause: Object.assign(new Error("No"), { code, details: "", metadata: {} }) })
  const result = vi.fn().mockRejectedValueOnce(failure(14)).mockResolvedValueOnce("met").mockRejectedValue(failure(16))
  const fleet = new Fleet(sdk, { workflow: { getHandle: () => ({ result }) } })
  const onAway = vi.fn()
  await fleet.ended("job", onAway)
  await expect(fleet.ended("job", onAway)).rejects.toThrow("Failed")
  expect([result.mock.calls.length, onAway.mock.calls.length]).toEqual([3, 1])
})

test("Temporal Cloud, which bills heartbeats, is known by its address", () => {
  const addresses = ["shop.a1b2c.tmprl.cloud:7233", "us-east-1.aws.api.temporal.io:7233", "localhost:7233"]
  expect(addresses.map((address) => isCloud(serverOf({ address }, {})))).toEqual([true, true, false])
})
