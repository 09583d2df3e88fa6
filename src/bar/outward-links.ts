// A snapshot holds a link and not what it leads to, so a change to a target outside the tree would go unseen.
import { join } from "node:path"
import { childOf, inTree } from "../workspace/names.js"
import { realPath } from "../workspace/repository.js"
import { FOLDER, LINK, type Store } from "../workspace/store.js"

export class OutwardLinks {
  private readonly byFolder = new Map<string, string[]>()

  constructor(
    private readonly store: Store,
    private readonly top: string,
  ) {}

  /** The links of `tree` that lead out of the work tree, each with its absolute target. */
  in(tree: string): { path: string; target: string }[] {
    return this.linksIn(tree)
      .map((path) => ({ path, target: realPath(join(this.top, path)) }))
      .filter(({ target }) => inTree(this.top, target) === undefined && inTree(target, this.top) === undefined)
  }

  /** Most folders are the same from one round to the next, and are read once. */
  private linksIn(folder: string): string[] {
    const known = this.byFolder.get(folder)
    if (known) return known
    const links: string[] = []
    this.store.folder(folder).forEach(({ mode, id }, name) => {
      if (mode === LINK) links.push(name)
      if (mode === FOLDER) for (const path of this.linksIn(id)) links.push(childOf(name, path))
    })
    this.byFolder.set(folder, links)
    return links
  }
}
