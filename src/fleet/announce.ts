import { loadLoop } from "../api/load.js"
import { isLoopFile } from "../api/text.js"
import type { Message } from "../notify/message.js"
import { notify } from "../notify/notify.js"
import type { LoopSpec } from "../plan/functions.js"
import { createSpawn } from "../process/spawn.js"
import { openSetUp, placeCheckout, populate } from "./checkout.js"
import type { JobNotice, SliceOrder } from "./job.js"
import type { ItemRecord } from "./manifest.js"
import type { SliceSite } from "./slice.js"

type Site = Pick<SliceSite, "env" | "say">

export function announceQuestion(
  spec: LoopSpec,
  site: Site & { order: SliceOrder; item: { key: string } },
  { reason, result: { rounds, usd } }: NonNullable<ItemRecord["ended"]>,
): Promise<void> {
  const which = `${site.order.job.id} ${site.item.key}`
  const next = `Answer with \`loop fleet approve ${which}\` or \`loop fleet reject ${which} --reason "…"\`.`
  const root = site.order.job.remote
  return send(spec, site, { loop: which, root, event: "question", outcome: "waiting", reason, next, rounds, usd })
}

/** The targets are read from the job's own file, so that a webhook's address is never in a Temporal payload. */
export function announceEnding({ job, ending, ...facts }: JobNotice, site: SliceSite): Promise<void> {
  return site.yard.lend(job, async (base, dir) => {
    const checkout = await placeCheckout(dir, base)
    await populate(checkout, base)
    // Only a config can need what the set-up installs.
    if (base.manifest.setup && !isLoopFile(checkout.file))
      await (await openSetUp(checkout, base.manifest.setup, undefined, site))().catch(() => {})
    const next = `See each item with \`loop fleet status ${job.id}\`.`
    const message = { loop: job.id, root: job.remote, event: "exit", outcome: ending, next, ...facts } as const
    await send(await loadLoop(checkout.file), site, message)
  })
}

async function send({ plan, root }: LoopSpec, { env, say }: Site, message: Message): Promise<void> {
  for (const warning of await notify(plan.notify, message, { env, cwd: root, spawn: createSpawn() }))
    say("notify", warning)
}
