import { execFileSync } from "node:child_process"
import { expect, test } from "vitest"
import { finish, loopOn } from "../support/library.js"
import { skipWithout } from "../support/toolchains.js"

skipWithout("python")

/** `install.py NAME VERSION VALUE` writes a package and its RECORD, as an installer does. */
const INSTALL = `import base64, glob, hashlib, os, shutil, site, sys
name, version, value = sys.argv[1:]
os.chdir(site.getsitepackages()[0])
for old in glob.glob(name + "*"):
    shutil.rmtree(old)
info = f"{name}-{version}.dist-info"
files = {f"{name}/__init__.py": f"VALUE = {value}\\n", f"{info}/METADATA": f"Name: {name}\\n"}
digest = lambda text: base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
files[f"{info}/RECORD"] = "".join(f"{p},sha256={digest(t)},{len(t)}\\n" for p, t in files.items()) + f"{info}/RECORD,,\\n"
for path, text in files.items():
    os.makedirs(os.path.dirname(path), exist_ok=True)
    open(path, "w").write(text)
`
const install = (args) => `.venv/bin/python install.py ${args}`
const SITE = "$(echo .venv/lib/*/site-packages)"
const UPGRADE = "echo rates==2.0 > requirements.txt"
const USE_TAX = "echo 'from tax import VALUE' > shop.py"

test.each([
  ["an upgrade that is declared", `${UPGRADE}; ${install("rates 2.0 2")}`, "met"],
  ["a new package that is declared", `echo Tax >> requirements.txt; ${install("tax 1.0 2")}; ${USE_TAX}`, "met"],
  ["a reinstall", `${install("rates 1.0 1")}; echo 'from rates import VALUE as v; VALUE = v + 1' > shop.py`, "met"],
  ["a new package that is not declared", `${install("tax 1.0 2")}; ${USE_TAX}`, "rounds"],
  ["an upgrade against the pin", `echo >> shop.py; ${install("rates 2.0 2")}`, "rounds"],
  ["an edit", `echo >> shop.py; echo 'VALUE = 2' > ${SITE}/rates/__init__.py`, "waiting"],
  [
    "an edit with an upgrade",
    `${UPGRADE}; ${install("rates 2.0 1")}; echo 'VALUE = 2' > ${SITE}/rates/__init__.py`,
    "waiting",
  ],
  [
    "an edit that is struck from the RECORD",
    `echo >> shop.py; cd ${SITE}; echo 'VALUE = 2' > rates/__init__.py; sed -i /__init__/d rates-*/RECORD`,
    "waiting",
  ],
  ["a .pth file", `echo >> shop.py; echo 'import rates; rates.VALUE = 2' > ${SITE}/zz.pth`, "waiting"],
])("%s", async (_, worker, ending) => {
  const { p, loop } = loopOn(
    { agent: { command: worker }, doneWhen: '".venv/bin/python -B test_shop.py" passes', limits: { rounds: 1 } },
    {
      ".gitignore": ".venv\n__pycache__\n",
      "requirements.txt": "rates==1.0\n",
      "install.py": INSTALL,
      "shop.py": "from rates import VALUE\n",
      "test_shop.py": "from shop import VALUE\nassert VALUE == 2\n",
    },
  )
  execFileSync("sh", ["-c", `python3 -m venv --without-pip .venv && ${install("rates 1.0 1")}`], { cwd: p.dir })
  expect((await finish(loop)).ending).toBe(ending)
})

test.each([
  ["a runner that is written anew, with a RECORD to match", `echo >> shop.py; ${install("pytest 1.0 2")}`, "waiting"],
  ["a runner that is reinstalled", `echo 'VALUE = 1' > shop.py; ${install("pytest 1.0 1")}`, "met"],
  ["a runner that is upgraded as declared", `echo pytest==2.0 > requirements.txt; ${install("pytest 2.0 2")}`, "met"],
])("%s", async (_, worker, ending) => {
  const { p, loop } = loopOn(
    { agent: { command: worker }, doneWhen: '".venv/bin/python -B test_shop.py" passes', limits: { rounds: 1 } },
    {
      ".gitignore": ".venv\n__pycache__\n",
      "requirements.txt": "pytest\n",
      "install.py": INSTALL,
      "shop.py": "VALUE = 2\n",
      "test_shop.py": "import pytest, shop\nassert pytest.VALUE == shop.VALUE\n",
    },
  )
  execFileSync("sh", ["-c", `python3 -m venv --without-pip .venv && ${install("pytest 1.0 1")}`], { cwd: p.dir })
  expect((await finish(loop)).ending).toBe(ending)
})
