package blackbox

import (
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

// builtPackages lists what Go's cache has of the standard library's part in a test, which would take long to compile for each user.
var builtPackages = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-export", "-deps", "-f", "{{if .Export}}{{.Export}} {{.BuildID}}{{end}}", "testing", "testing/internal/testdeps").Output()
})

func (u *user) warmGoCache() {
	listed, err := builtPackages()
	testkit.Must(u, err)
	var cache string
	var entries []string
	for line := range strings.Lines(string(listed)) {
		output, buildID, _ := strings.Cut(line, " ")
		cache = filepath.Dir(filepath.Dir(output))
		action, _ := base64.RawURLEncoding.DecodeString(strings.Split(buildID, "/")[0])
		name := hex.EncodeToString(action)
		index, _ := filepath.Glob(filepath.Join(cache, name[:2], name+"*-a"))
		for _, path := range append(index, output) {
			entries = append(entries, strings.TrimPrefix(path, cache+"/"))
		}
	}
	cmd := exec.Command("sh", append([]string{"-ec", `mkdir -p "$0/go-build"; cp --parents "$@" "$0/go-build"; chown -R --reference="$0/.." "$0"`, u.home + "/.cache"}, entries...)...)
	cmd.Dir = cache
	testkit.Must(u, cmd.Run())
}

func TestGoTest(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	testkit.Must(t, err)
	asEachUser(t, func(u *user) {
		u.env = append(u.env, "PATH="+strings.TrimSpace(string(root))+"/bin:/usr/bin:/bin", "GOPROXY=off", "GOTOOLCHAIN=local")
		u.needs("go telemetry off")
		u.warmGoCache()
		u.write(map[string]string{"go.mod": "module a\n", "a_test.go": `package a
import ("os"; "testing")
func TestA(t *testing.T) { if err := os.WriteFile(t.TempDir()+"/a", nil, 0o600); err != nil { t.Fatal(err) } }`})
		a := u.confined()
		a.works("go test -vet=off .", "ok")
		a.works("go test -vet=off .", "(cached)")
	})
}

func TestNpmTest(t *testing.T) {
	asEachUser(t, func(u *user) {
		u.needs("command -v npm && node --version")
		u.write(map[string]string{
			"package.json": `{"name":"a","version":"1.0.0","scripts":{"test":"node test.js"}}`,
			"test.js": `const server = require("net").createServer(c => c.end(require("b"))).listen(0, "127.0.0.1", () =>
				require("net").connect(server.address().port, "127.0.0.1").on("data", d => { console.log("got " + d); server.close() }))`,
			"package/package.json": `{"name":"b","version":"1.0.0"}`,
			"package/index.js":     `module.exports = "b"`,
			".npmrc":               "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
		})
		u.confined().works("tar czf b.tgz package && npm install ./b.tgz && npm test && ls ~/.npm/_cacache", "got b")
	})
}

func TestAPythonVirtualEnvironment(t *testing.T) {
	asEachUser(t, func(u *user) {
		u.needs("python3 -c 'import ensurepip, venv'")
		u.write(map[string]string{
			"wheel/b.py":                   "def double(n): return 2 * n\n",
			"wheel/b-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: b\nVersion: 1\n",
			"wheel/b-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			"wheel/b-1.dist-info/RECORD":   "",
			"main.py":                      "import b, multiprocessing\nif __name__ == '__main__':\n  with multiprocessing.Pool(1) as pool: print(pool.map(b.double, [21]))\n",
		})
		u.confined().works(`(cd wheel && python3 -m zipfile -c ../b-1-py3-none-any.whl *) && python3 -m venv .venv && . .venv/bin/activate &&
			pip install --no-index --disable-pip-version-check *.whl && python main.py`, "[42]")
	})
}

func (a *agent) commitsAndRebases() {
	a.Helper()
	a.works("git switch -qc topic && echo a >a && git add a && git commit -qm a && echo b >>a && git commit -qa --fixup HEAD", "")
	a.works("git switch -qc base HEAD~2 && echo c >c && git add c && git commit -qm c && git switch -q topic", "")
	a.works("echo d >>a && git rebase -qi --autosquash --autostash base && git gc -q", "")
	a.works("git branch -qD base 2>/dev/null", "") // it complains that it cannot rewrite the config
	if log := a.sh("git log --format=%s topic"); log != "a\nc\nfirst\n" {
		a.Errorf("the commits are %q", log)
	}
}

func TestGit(t *testing.T) {
	asEachUser(t, func(u *user) { u.confined().commitsAndRebases() })
}

func TestGitInALinkedWorktree(t *testing.T) {
	asEachUser(t, func(u *user) {
		u.sh("git worktree add -q ~/linked")
		u.dir = u.home + "/linked"
		a := u.confined()
		a.commitsAndRebases()
		a.fails("touch ~/project/a", blame)
	})
}

func TestADevServer(t *testing.T) {
	for _, network := range []string{"all", "loopback"} {
		t.Run(network, func(t *testing.T) {
			asEachUser(t, func(u *user) {
				u.needs("node --version")
				u.write(map[string]string{
					"../.midturn/settings.json": `{"sandboxNetwork":"` + network + `"}`,
					"server.js": `const server = require("http").createServer((_, r) => r.end("hello"))
						server.listen(0, () => require("fs").writeFileSync("port", server.address().port + "\n"))`,
				})
				a := u.confined()
				if result, failed := a.call(bashCall{Command: "echo $$ >pid; exec node server.js", Background: true}); failed {
					u.Fatal(result)
				}
				port := u.numberIn("port")
				response, err := http.Get("http://127.0.0.1:" + port)
				testkit.Must(u, err)
				defer response.Body.Close()
				if page, _ := io.ReadAll(response.Body); string(page) != "hello" {
					u.Errorf("the user gets %q", page)
				}
				a.works(`exec 3<>/dev/tcp/localhost/$(cat port); printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3`, "hello")
				a.works("kill $(cat pid)", "")
				testkit.Eventually(u, "the server to end", func() bool { return !isAlive(u.numberIn("pid")) })
			})
		})
	}
}
