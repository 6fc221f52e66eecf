package userfiles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// Value is a key, a header or a variable of models.json, auth.json or mcp.json.
//
// Any part of one may be secret, so no error repeats it. An error reads on from
// the name of the value's place, as in `the apiKey of "p" needs KEY`.
type Value struct {
	Text    string // the value, or the command that prints it
	Command bool
}

// ParseValue reads "!command", or else text for [Expand].
func ParseValue(written string, getenv func(string) string) (Value, error) {
	if command, ok := strings.CutPrefix(written, "!"); ok {
		return Value{Text: command, Command: true}, nil
	}
	text, err := Expand(written, getenv)
	return Value{Text: text}, err
}

// reference has three groups: a bare name, a name in braces, and its ":-default".
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$(?:[$!]|([A-Za-z_]\w*)|\{(?:env:)?([^${}]+?)(:-(?:\{[^}]*\}|[^}])*)?\})`)
})

// plainName matches what is surely meant as a reference. VS Code's ${input:name} is, and never has a value here.
var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Za-z_]\w*|input:.+)$`) })

// Reference is a place where a text may name a variable.
type Reference struct {
	Written string
	// Name is empty for $$ and $!.
	Name       string
	Default    string
	HasDefault bool
}

// IsPlain reports whether the reference is surely meant as one.
func (r Reference) IsPlain() bool { return plainName().MatchString(r.Name) }

// ReplaceReferences replaces each $NAME, ${NAME}, ${env:NAME}, ${NAME:-default}, $$ and $!.
func ReplaceReferences(text string, replace func(Reference) string) string {
	if !strings.Contains(text, "$") { // spares a launch the compiling of the pattern
		return text
	}
	return reference().ReplaceAllStringFunc(text, func(written string) string {
		groups := reference().FindStringSubmatch(written)
		r := Reference{Written: written, Name: groups[1] + groups[2]}
		r.Default, r.HasDefault = strings.CutPrefix(groups[3], ":-")
		return replace(r)
	})
}

// Expand replaces each reference with its value. $$ and $! stand for $ and !.
// Any other $ stays as it was written, since a key may hold one.
func Expand(text string, getenv func(string) string) (string, error) {
	var unset error
	expanded := ReplaceReferences(text, func(r Reference) string {
		if r.Name == "" {
			return r.Written[1:]
		}
		if value := getenv(r.Name); value != "" || r.HasDefault {
			return cmp.Or(value, r.Default)
		}
		if r.IsPlain() {
			unset = cmp.Or(unset, notSet(r.Name, text))
		}
		return r.Written
	})
	return expanded, unset
}

// notSet names a variable only if it is unlikely to be the end of a key that holds a $.
func notSet(name, text string) error {
	standsOut := strings.Contains(name, "_") || strings.Contains(text, name+"}") || slices.Contains(strings.Fields(text), "$"+name)
	if standsOut && name == strings.ToUpper(name) {
		return fmt.Errorf("needs %s, which is not set: set it", name)
	}
	return errors.New("names a variable that is not set: set it, or write a plain $ as $$")
}

// Fetch returns the value. If that takes a command, run must start it and wait
// for it, as [exec.Cmd.Run] does.
func (v Value) Fetch(ctx context.Context, run func(*exec.Cmd) error) (string, error) {
	if !v.Command {
		return v.Text, nil
	}
	shell, flag := "sh", "-c"
	if runtime.GOOS == "windows" {
		shell, flag = "cmd", "/C"
	}
	var out shortOutput
	cmd := exec.CommandContext(ctx, shell, flag, v.Text)
	cmd.Stdout = &out
	cmd.WaitDelay = 100 * time.Millisecond // a daemon that it starts may hold its output open
	err := run(cmd)
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		if text := strings.TrimSpace(string(out)); text != "" {
			return text, nil
		}
		err = errors.New("it printed nothing")
	}
	return "", fmt.Errorf("comes from a command that gave none (%w): run it in a shell to see why", cmp.Or(context.Cause(ctx), err))
}

// shortOutput keeps a command that never stops printing from filling the memory.
type shortOutput []byte

func (o *shortOutput) Write(text []byte) (int, error) {
	if len(*o) > 1<<20 {
		return 0, errors.New("it printed more than 1 MiB")
	}
	*o = append(*o, text...)
	return len(text), nil
}
