// A pack that git cannot read makes every git command complain and `git gc` fail, though all its objects are back.
import { readRange } from "../../state/files.js"
import { childOf } from "../names.js"
import { located } from "../restore.js"
import { entriesOf } from "../scan.js"
import { isOutOfReach, statsOf } from "../stamps.js"

/** The files of each pack in `folder` that does not end in the checksum which its index gives for it. */
export function damagedPacks(top: string, folder: string): string[][] {
  const names = entriesOf(located(top, folder)).map(([name]) => name)
  return names.flatMap((name) => {
    const [, stem, hash = ""] = /^(pack-([\da-f]+))\.pack$/.exec(name) ?? []
    if (!stem || !names.includes(`${stem}.idx`)) return []
    const length = hash.length / 2
    const ending = (file: string, before: number): Buffer | undefined =>
      lastBytes(located(top, childOf(folder, file)), before)?.subarray(0, length)
    try {
      // An index ends in its pack's checksum, and then its own.
      const [own, indexed] = [ending(name, length), ending(`${stem}.idx`, 2 * length)]
      if (own && indexed?.equals(own)) return []
    } catch (error) {
      // One that may not be read could be sound, and no copy of it could be kept.
      if (isOutOfReach(error)) return []
      throw error
    }
    return [names.filter((file) => file.startsWith(`${stem}.`)).map((file) => childOf(folder, file))]
  })
}

/** Undefined for a file that is shorter. */
function lastBytes(path: string | Buffer, length: number): Buffer | undefined {
  const size = statsOf(path)?.size ?? 0
  return size < length ? undefined : readRange(path, size - length, length)
}
