package shell

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/testkit"
)

// shown returns what becomes of output that comes in pieces of this size.
func shown(sh Shell, printed string, piece int) Result {
	out := sh.newOutput(nil)
	for chunk := range slices.Chunk([]byte(printed), piece) {
		_, _ = out.binary.Write(chunk)
	}
	return out.finish()
}

func TestOutputReadsAsATerminalShowsIt(t *testing.T) {
	for printed, want := range map[string]string{
		"\x1b[1;31merror\x1b(B\x1b[m: \x1b[38:5:1mx\x1b[0m\n":    "error: x\n",
		"\x1b]8;;http://a\x1b\\link\x1b]8;;\a\x1b[?25l\a\n":      "link\n",
		"one\r\ntwo\r\n\tthree":                                  "one\ntwo\n\tthree",
		"cause\n 1%\r50%\r100%\ndone\n":                          "cause\n100%\ndone\n",
		"下载 10%\r下载 9\n":                                         "下载 90%\n",
		"Compiling a long name\r\x1b[KDone\n":                    "Done\n",
		"waiting\x1b[2K\x1b[1Gok\n":                              "ok\n",
		"|\b/\b-\bé\n":                                           "é\n",
		"a 1\nb 1\n\x1b[2Aa 2\x1b[K\nb 2\x1b[K\n":                "a 2\nb 2\n",
		"keep\nbar 1\nbar 2\n\x1b[2F\x1b[Jend\n":                 "keep\nend\n",
		"kept\n\x1b[H\x1b[2J\x1b[3Jafter a clear\n":              "kept\nafter a clear\n",
		"name\x1b[9G[ok]\n":                                      "name    [ok]\n",
		"stray \x1b]title with no end\nnext\n\x1b\nand \x1b[中\n": "stray \nnext\n\nand 中\n",
		"./a.go\x00./b.go\x00":                                   "./a.go␀./b.go␀",
	} {
		for _, piece := range []int{1, 3, 100} {
			if got := shown(Shell{}, printed, piece).Output; got != want {
				t.Errorf("%q in pieces of %d: got %q, want %q", printed, piece, got, want)
			}
		}
	}
}

func TestBinaryDataIsDescribedAndTheTextAroundItKept(t *testing.T) {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, data := range map[string]string{
		"zeros": strings.Repeat("\x00", 100_000), "compressed": "\x1f" + string(noise) + "\x00", "UTF-16": "\x00" + strings.Repeat("a\x00", 50_000),
	} {
		got := shown(Shell{}, "before\n"+data+"after\n", 32<<10).Output
		if want := fmt.Sprintf("before\n\n[%d bytes of binary data", len(data)); !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "]\nafter\n") {
			t.Errorf("%s: got %.300q", name, got)
		}
	}
}

func TestTheStringsOfABinaryFileAreLeftOutWithIt(t *testing.T) {
	code := strings.Repeat("\x01\x02\x03\x04\x00", 1000)
	if got := shown(Shell{}, strings.Repeat(code+"usage:\n  tool [flags]\n", 100)+"\x00", 32<<10).Output; len(got) > 200 {
		t.Errorf("got %.300q", got)
	}
}

func TestTextBetweenStretchesOfBinaryDataIsKept(t *testing.T) {
	zeros := strings.Repeat("\x00", 64) + "\n"
	for _, piece := range []int{100, 32 << 10} {
		got := shown(Shell{}, zeros+"panic: the cause\n"+zeros+strings.Repeat("FAIL\n", 300)+zeros, piece).Output
		if !strings.Contains(got, "\npanic: the cause\n") || strings.Count(got, "FAIL\n") != 300 {
			t.Errorf("in pieces of %d: got %.300q", piece, got)
		}
	}
	if got := shown(Shell{}, strings.Repeat("id\x1fname\x1fsubject\x00", 3), 100).Output; got != strings.Repeat("id␟name␟subject␀", 3) {
		t.Errorf("fields read %q", got)
	}
}

func TestAColourInsideASecretDoesNotRevealIt(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	sh := Shell{Secrets: new(secret.Set)}
	sh.Secrets.Add("sk-0123456789abcdefghij")
	const line = "KEY=\x1b[31msk-\x1b[m0123456789abcdefghij\n" // as grep --color prints it
	out := sh.newOutput(nil)
	_, _ = out.binary.Write([]byte(strings.Repeat(line, 3000)))
	soFar, result := out.soFar(), out.finish()
	if all := soFar + result.Output + testkit.ReadFile(t, result.FullOutputPath); strings.Contains(all, "0123") || !strings.Contains(all, secret.Marker) {
		t.Errorf("got %.200q", all)
	}
}

func TestLongOutputKeepsItsStartAndItsEnd(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	numbered := func(format string, lines int) string {
		var b strings.Builder
		for n := 1; n <= lines; n++ {
			fmt.Fprintf(&b, format, n)
		}
		return b.String()
	}
	for _, c := range []struct {
		printed, remark string
		most            int
	}{
		{numbered("%d\n", 2000), "", MaxBytes},
		{numbered("%01023d\n", 50), "", MaxBytes},
		{numbered("%d\n", 2000) + "x", "4 bytes are left out here, in lines 667-667 of 2001", MaxBytes},
		{numbered("%01023d\n", 500), "in lines 17-467 of 500", MaxBytes},
		{numbered("%01023d\n", 50), "in lines 5-42 of 50", 12 << 10},
		{strings.Repeat("中", 60_000), "in lines 1-1 of 1", MaxBytes},
	} {
		for _, piece := range []int{100, 1 << 20} {
			got := shown(Shell{MaxBytes: c.most}, c.printed, piece)
			if c.remark == "" {
				if got != (Result{Output: c.printed}) {
					t.Errorf("%.20q is cut", c.printed)
				}
				continue
			}
			head, rest, _ := strings.Cut(got.Output, "\n[")
			remark, tail, _ := strings.Cut(rest, "]\n")
			kept := len(head) + len(tail)
			if !strings.HasPrefix(c.printed, head) || !strings.HasSuffix(c.printed, tail) || kept > c.most || kept < min(c.most/2, 8000) || !utf8.ValidString(got.Output) {
				t.Errorf("%s: kept %d and %d bytes", c.remark, len(head), len(tail))
			}
			if !got.Truncated || !strings.Contains(remark, c.remark) || !strings.HasSuffix(remark, got.FullOutputPath) || testkit.ReadFile(t, got.FullOutputPath) != c.printed {
				t.Errorf("%s: the remark is %q", c.remark, remark)
			}
		}
	}
}

func TestAllOfTheOutputSoFarCanBeRead(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	out := Shell{}.newOutput(nil)
	for n := 1; n <= 2300; n++ {
		fmt.Fprintf(&out.binary, "<%d>\n", n)
		if n < 1990 || n%10 != 1 {
			continue
		}
		readable := []byte(out.soFar())
		if _, rest, isCut := bytes.Cut(readable, []byte("They are in ")); isCut {
			path, _, _ := bytes.Cut(rest, []byte("]"))
			saved, err := os.ReadFile(string(path))
			testkit.Must(t, err)
			readable = append(saved, readable...)
		}
		for line := 1; line <= n; line++ {
			if !bytes.Contains(readable, fmt.Appendf(nil, "<%d>", line)) {
				t.Fatalf("after %d lines, line %d is nowhere", n, line)
			}
		}
	}
}

func FuzzOutput(f *testing.F) {
	f.Add("a\r\x1b[2Ab\x1b[3C中\b\x1b[1K\x1b]x\n\x00\x01", 3)
	f.Setenv("TMPDIR", f.TempDir())
	f.Fuzz(func(t *testing.T, printed string, piece int) {
		const most = 64
		got := shown(Shell{MaxBytes: most}, printed, max(piece, 1)).Output
		if !utf8.ValidString(got) || strings.ContainsAny(got, "\x00\x1b\r\b") || len(got) > most+300 {
			t.Errorf("got %q", got)
		}
	})
}
