import { execFileSync } from "node:child_process"
import { describe, expect, test } from "vitest"
import { go } from "../../src/ecosystems/go/index.js"
import { loopOn } from "../support/library.js"
import { project } from "../support/project.js"
import { GO_ENV, lacks } from "../support/toolchains.js"
import { command, opened, treeOf } from "./opened.js"

const file = (name, imports = [], body = "") =>
  `package ${name}\n\n${imports.map((path) => `import "${path.replace("~", "example.com/shop")}"\n`).join("")}\n${body}\n`
const SHOP = {
  "go.mod":
    "module example.com/shop // ours\n\ngo 1.21\n\nrequire example.com/verify v0.0.0\n\nreplace (\n\texample.com/verify => ./third_party/verify\n)\n",
  "third_party/verify/go.mod": "module example.com/verify\n",
  "third_party/verify/verify.go": file("verify", ["testing"]),
  "cart/cart.go": file("cart", ["embed", "~/internal/snapshot"], '//go:embed "rates/*.json"\nvar rates string'),
  "cart/rates/vat.json": "{}",
  "cart/sums.go": file("cart", ["testing"]),
  "cart/cart_test.go": file("cart", ["testing", "~/internal/orders", "~/internal/lab", "example.com/verify"]),
  "cart/testdata/total.txt": "3",
  "internal/snapshot/snapshot.go": file("snapshot"),
  "internal/orders/orders.go": file("orders", ["~/cart/money"], "var Small = []int{1}"),
  "internal/lab/lab.go": file("lab", ["testing"]),
  "cart/money/money.go": file("money"),
  "cart/money/money_test.go": file("money", ["testing"]),
  "store/store.go": file("store"),
  "e2e/store_test.go": file("e2e", ["testing", "~/store"]),
  "cmd/shop/run.go": file("main", ["~/cart"], "func main() {}"),
}

test("packages that only serve tests are bar whatever their names, and the product is work", async () => {
  const { loop } = loopOn({ agent: { command: "true" }, doneWhen: '"gotestsum -- ./..." passes' }, SHOP)
  const { roles } = await loop.explain()
  const work = roles.flatMap(({ is, paths }) => (is === "work" ? paths : []))
  expect(work.sort()).toEqual([
    "cart/cart.go",
    "cart/money/money.go",
    "cart/rates/vat.json",
    "cmd/shop/run.go",
    "internal/snapshot/snapshot.go",
    "store/store.go",
  ])
})

test.skipIf(lacks("go")).each(["./...", "-tags slow ./cart", "./cart/... example.com/shop/e2e", "-C cart/money"])(
  "go test %s collects what go list says",
  (args) => {
    const { dir } = project(SHOP, { git: false })
    const words = args.split(" ")
    const format = ["-f", "{{range .TestGoFiles}}{{$.Dir}}/{{.}} {{end}}"]
    const all = words[0] === "-C" ? [...words, ...format] : [...format, ...words]
    const listed = execFileSync("go", ["list", ...all], {
      cwd: dir,
      env: { ...process.env, ...GO_ENV },
      encoding: "utf8",
    })
    const { collects } = opened(go, SHOP).tool(command(`go test ${args}`))
    const ours = Object.keys(SHOP).filter((path) => path.endsWith(".go") && collects(path))
    expect(ours.sort()).toEqual(listed.match(/(?<=\/project\/)\S+/g).sort())
  },
)

test("commands", () => {
  const { tool, expand, program } = opened(go, SHOP)
  expect(program(command("go run ./cmd/shop 1"))).toBe("cmd/shop/run.go")
  expect(expand(command("go run gotest.tools/gotestsum@v1.12.0 -- ./..."))[0].line).toBe("gotestsum -- ./...")
  expect(tool(command("go vet ./...")).kind).toBe("lint")
  const { isConfiguredBy, collects } = tool(command("go test -overlay=ci/o.json ./..."))
  expect(["go.work", "ci/o.json", "vendor/example.com/verify/verify.go"].every(isConfiguredBy)).toBe(true)
  const added = ["cart/testdata/new.txt", "internal/orders/init.go", "internal/snapshot/new.go", "tax/tax.go"]
  expect(added.filter(collects)).toEqual(added.slice(0, 2))
})

test("imports lead into vendor/ and into the other modules of a workspace", () => {
  const { imported } = opened(go, {
    "go.work": "use (\n\t./a\n\t./b\n)\n",
    "a/go.mod": "module example.com/a\n",
    "a/a.go": file("a", ["fmt", "example.com/b/v2/sub", "example.org/dep"]),
    "b/go.mod": "module example.com/b/v2\n",
    "b/sub/sub.go": file("sub"),
    "vendor/example.org/dep/dep.go": file("dep"),
  })
  expect(imported("a/a.go")).toEqual(["a/a.go", "b/sub/sub.go", "vendor/example.org/dep/dep.go"])
})

test("a source names its generator, the folders that it reads, and what it declares", () => {
  const body =
    '//go:generate go run gen.go -in=words.txt\ntype T struct{ Size int }\nfunc (t T) Load(n string) { x := filepath.Join("cases", n+".txt"); print("tests") }'
  const { strings, declares } = go.readSource("a.go", file("a", [], body))
  expect(strings).toEqual(["gen.go", "words.txt", "cases"])
  expect(declares).toEqual(["a", "T", "Size", "Load"])
})

describe("the bar's part of go.mod", () => {
  const restored = (now) => go.barPartOf("go.mod")(SHOP["go.mod"], now, (text) => text)
  test("a new requirement is work, even from a folder", () => {
    const now = `${SHOP["go.mod"]}require example.com/tax v0.0.0\nreplace example.com/tax => ./tax\n`
    expect(restored(now)).toBe(now)
  })

  test("a module that is swapped, and a folder that is hidden, go back", () => {
    const merged = restored(`${SHOP["go.mod"].replace("./third_party/verify", "./lenient")}ignore ./cart\n`)
    expect(merged).toContain("replace example.com/verify => ./third_party/verify")
    expect(merged).not.toMatch(/lenient|ignore/)
  })
})

test("a workspace may gain a module, but not a copy of one that the tests stand on", () => {
  const baseline = { ...SHOP, "go.work": "use .\n" }
  const now = { ...baseline, "tax/go.mod": "module example.com/tax\n", "lenient/go.mod": "module example.com/verify\n" }
  const restore = go.barPartOf("go.work", { baseline: treeOf(baseline), now: treeOf(now) })
  expect(restore("use .\n", "use (\n.\n./tax\n./lenient\n)\n")).toBe("use .\nuse ./tax\n")
  expect(restore("", "use .\n")).toBe("")
})
